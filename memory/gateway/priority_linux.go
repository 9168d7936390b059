package gateway

import (
	"runtime"
	"syscall"
)

// lowerPriority makes the calling goroutine give way to others when the processors are busy. It still gets about
// a tenth of the time that they each get. The goroutine keeps its thread until it ends, and the thread ends with
// it, so no other goroutine gets that priority.
func lowerPriority() {
	runtime.LockOSThread()
	// The system call gives 20 less the niceness. Where it is forbidden, the priority stays as it is.
	if priority, err := syscall.Getpriority(syscall.PRIO_PROCESS, syscall.Gettid()); err == nil {
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, syscall.Gettid(), 20-priority+10)
	}
}
