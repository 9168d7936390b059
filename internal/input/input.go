// Package input is how agentrt reads what users give it, and how it says that the input is wrong.
package input

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// Errorf returns an error that blames the user's input or settings, for which the command exits with status 2.
// Its text should name the cause and the fix.
func Errorf(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

// Is reports whether err blames the user's input or settings.
func Is(err error) bool {
	_, ok := errors.AsType[inputError](err)
	return ok
}

// Unknown reports a name that is none of the known ones, suggests the nearest, and lists them.
func Unknown(what, name string, known []string) error {
	const most = 30
	hint := ""
	if near := nearest(name, known); near != "" {
		hint = fmt.Sprintf(" (did you mean %q?)", near)
	}
	list := strings.Join(known[:min(len(known), most)], ", ")
	if len(known) > most {
		list += fmt.Sprintf(" and %d more", len(known)-most)
	}
	if len(known) == 0 {
		list = "none"
	}
	return Errorf("unknown %s %.200q%s; known: %s", what, name, hint, list)
}

func nearest(name string, known []string) (best string) {
	if len(name) > 200 {
		return ""
	}
	least := len(name)/3 + 2
	for _, k := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(k)); d < least {
			best, least = k, d
		}
	}
	return best
}
