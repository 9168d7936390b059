package docker

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"

	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/internal/setup"
)

// An engine mounts paths of its own machine, which may be a virtual one that shares few of this one's
// folders. A folder that it cannot use in place is copied into a volume. Sandboxes that run at the same time
// share the volume, and the last of them removes it.

// A folder is what an engine knows of one folder on this machine.
type folder struct {
	mu      sync.Mutex
	inPlace bool   // the engine has been seen to find it
	volume  string // holds the copy, while it has users
	users   int
}

// mount returns the engine's form of the mounts. The caller calls release once the container is gone.
func (e *engine) mount(ctx context.Context, image string, wanted []sandbox.Mount) (mounts []mount.Mount, release func() error, err error) {
	var copied []*folder
	release = func() (err error) {
		for _, f := range copied {
			err = errors.Join(err, e.releaseCopy(f))
		}
		return err
	}
	for _, m := range wanted {
		dir, err := setup.Source(m, setup.Guest)
		if err != nil {
			return nil, nil, errors.Join(err, release())
		}
		known, _ := e.folders.LoadOrStore(dir, &folder{})
		name, err := e.share(ctx, image, dir, known.(*folder))
		switch {
		case err != nil:
			return nil, nil, errors.Join(fmt.Errorf("copying %s to the Docker engine at %s, which cannot use it in place: %w", dir, e.endpoint, err), release())
		case name == "":
			mounts = append(mounts, bindMount(dir, m.Target))
		default:
			mounts, copied = append(mounts, volumeMount(name, m.Target, true)), append(copied, known.(*folder))
		}
	}
	return mounts, release, nil
}

func bindMount(dir, target string) mount.Mount {
	// Mounts below the source are left out, because older engines would leave them writable.
	return mount.Mount{Type: mount.TypeBind, Source: dir, Target: target, ReadOnly: true, BindOptions: &mount.BindOptions{NonRecursive: true}}
}

func volumeMount(name, target string, readOnly bool) mount.Mount {
	return mount.Mount{Type: mount.TypeVolume, Source: name, Target: target, ReadOnly: readOnly, VolumeOptions: &mount.VolumeOptions{NoCopy: true}}
}

// share returns the volume that holds a copy of dir, or "" if the engine can use dir in place.
func (e *engine) share(ctx context.Context, image, dir string, f *folder) (name string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users == 0 {
		if f.inPlace = f.inPlace || e.finds(ctx, image, dir); f.inPlace {
			return "", nil
		}
		if f.volume, err = e.upload(ctx, image, dir); err != nil {
			return "", err
		}
	}
	f.users++
	return f.volume, nil
}

func (e *engine) releaseCopy(f *folder) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users--; f.users > 0 {
		return nil
	}
	return e.removeVolume(f.volume)
}

func (e *engine) removeVolume(name string) error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	if err := e.VolumeRemove(ctx, name, true); err != nil {
		return fmt.Errorf("removing the volume %s: %w", name, err)
	}
	return nil
}

// helperTarget is where a container that is never started has its one mount.
const helperTarget = "/agentrt-folder"

// finds reports whether a container would have this machine's dir. It compares a file, because the
// engine's machine may have another folder at that path. A wrong "no" costs only a copy.
func (e *engine) finds(ctx context.Context, image, dir string) bool {
	// SELinux denies containers the host's files unless those are relabelled. The engine labels volumes itself.
	if !strings.HasPrefix(e.endpoint, "unix://") || slices.Contains(e.info.SecurityOptions, "name=selinux") {
		return false
	}
	name, here := setup.FirstFile(os.DirFS(dir))
	same := false
	err := e.withHelper(ctx, image, bindMount(dir, helperTarget), func(helper string) error {
		there, err := e.ContainerStatPath(ctx, helper, path.Join(helperTarget, name))
		same = here != nil && there.Size == here.Size() && there.Mtime.Unix() == here.ModTime().Unix()
		return err
	})
	return err == nil && same
}

// upload copies dir into a new volume, and returns its name.
func (e *engine) upload(ctx context.Context, image, dir string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	name := newName()
	_, err := e.VolumeCreate(context.WithoutCancel(ctx), volume.CreateOptions{Name: name, Labels: map[string]string{ownerLabel: owner()}})
	if err != nil {
		return "", err
	}
	err = e.withHelper(ctx, image, volumeMount(name, helperTarget, false), func(helper string) error {
		r, w := io.Pipe()
		defer r.Close()
		go func() { w.CloseWithError(writeFolder(w, os.DirFS(dir))) }()
		return e.CopyToContainer(ctx, helper, helperTarget, r, container.CopyToContainerOptions{})
	})
	if err != nil {
		return "", errors.Join(err, e.removeVolume(name))
	}
	return name, nil
}

func writeFolder(w io.Writer, files fs.FS) error {
	archive := tar.NewWriter(w)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		return addToArchive(archive, files, name, entry)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// withHelper calls use with the name of a container that has the mount and is never started.
func (e *engine) withHelper(ctx context.Context, image string, m mount.Mount, use func(helper string) error) error {
	name := newName()
	defer e.guard(name)()
	// The engine may still carry out a cancelled request, so this one is completed and then undone.
	creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	config := &container.Config{Image: image, Cmd: []string{"true"}, Labels: map[string]string{ownerLabel: owner()}}
	_, err := e.ContainerCreate(creating, config, &container.HostConfig{NetworkMode: "none", Mounts: []mount.Mount{m}}, nil, nil, name)
	if err == nil {
		err = use(name)
	}
	return errors.Join(err, e.remove(name))
}
