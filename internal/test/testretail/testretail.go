// Package testretail gives tests a small store of our own making, in tau2-bench's layout.
//
// Ada Park (ada@example.com, zip 97201) has the pending order #W0000001, of two items and paid by
// credit_card_1, and the delivered order #W0000002. Ben Ortiz (ben@example.com, zip 10001) has the
// pending order #W0000003, paid by gift_card_2, and the delivered order #W0000004.
//
//	train  0  Ada cancels #W0000001 as "no longer needed"
//	       1  Ada returns the lamp of #W0000002; one assertion
//	       2  Ada changes both items of #W0000001, where the order of the pairs matters
//	test   3  Ben cancels #W0000003 as "ordered by mistake"
//	       4  Ben exchanges the kettle of #W0000004; one assertion
//
// Doing nothing passes none of them.
package testretail

import (
	"embed"
	"io/fs"
	"os"
	"testing"
)

//go:embed testdata
var files embed.FS

// Small returns a new folder that holds data/tau2, as --data wants it. The test may change it.
func Small(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	root, err := fs.Sub(files, "testdata")
	if err == nil {
		err = os.CopyFS(dir, root)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}
