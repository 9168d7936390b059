package remote

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/memory"
)

type mapStore map[string][]byte

func (m mapStore) Put(_ context.Context, digest string, data []byte) error {
	m[digest] = bytes.Clone(data)
	return nil
}

func (m mapStore) Get(_ context.Context, digest string) ([]byte, error) {
	if m[digest] == nil {
		return nil, fs.ErrNotExist
	}
	return m[digest], nil
}

func TestPayloadsOfAnySizeComeBackWholeOrNotAtAll(t *testing.T) {
	const blobSize = 200_000
	for _, size := range []int{0, 1, maxInline, blobSize, 5*blobSize + 1} {
		store, data, dir := mapStore{}, make([]byte, size), t.TempDir()
		packer := &Packer{Store: store, BlobSize: blobSize}
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		if err := os.WriteFile(filepath.Join(dir, "in"), data, 0o600); err != nil {
			t.Fatal(err)
		}
		p, err := packer.PackFile(t.Context(), filepath.Join(dir, "in"))
		if err == nil {
			err = packer.UnpackFile(t.Context(), p, filepath.Join(dir, "out"))
		}
		if got, _ := os.ReadFile(filepath.Join(dir, "out")); err != nil || !bytes.Equal(got, data) || len(p.Inline) > maxInline {
			t.Fatalf("%d bytes came back as %d, with %d inline: %v", size, len(got), len(p.Inline), err)
		}
		for _, blob := range store {
			if len(blob) > blobSize {
				t.Errorf("a blob has %d bytes", len(blob))
			}
		}
		if len(p.Blobs) > 0 {
			store[p.Blobs[len(p.Blobs)-1]][0]++
			err := packer.UnpackFile(t.Context(), p, filepath.Join(dir, "damaged"))
			if _, missing := os.Stat(filepath.Join(dir, "damaged")); !errors.Is(err, fs.ErrNotExist) || missing == nil {
				t.Errorf("a damaged blob gave %v, and the file %v", err, missing)
			}
		}
	}
}

func TestAFoldersHiddenFilesStayBehind(t *testing.T) {
	packer, from, to := &Packer{Store: mapStore{}, BlobSize: 1 << 20}, t.TempDir(), t.TempDir()
	if err := os.CopyFS(from, fstest.MapFS{"raw/a": {Data: []byte("a")}, ".env": {}, ".git/config": {}}); err != nil {
		t.Fatal(err)
	}
	p, err := packer.PackDir(t.Context(), from)
	if err == nil {
		err = packer.UnpackDir(t.Context(), p, to)
	}
	entries, _ := os.ReadDir(to)
	if got, _ := os.ReadFile(filepath.Join(to, "raw/a")); err != nil || len(entries) != 1 || string(got) != "a" {
		t.Errorf("got %v and %q: %v", entries, got, err)
	}
}

// Episodes with several calls in flight each draw on one ledger until it is spent.
func TestAllowancesKeepTheBudgetAndUseAllOfIt(t *testing.T) {
	const budget, least, most = 5.0, 0.02, 0.1
	file := filepath.Join(t.TempDir(), "ledger.jsonl")
	book, err := ledger.Open(file, budget)
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	var callers sync.WaitGroup
	for range 16 {
		var recorded int
		var allowance float64
		account := NewAccount(Charges{}, func(context.Context, Charges) error { return nil }, func(ctx context.Context, ask AllowanceRequest) (_ Grant, err error) {
			if err := book.Record("d", "episode", ask.Done[recorded:]); err != nil {
				return Grant{}, err
			}
			book.Return(allowance)
			recorded = len(ask.Done)
			allowance, err = book.Lend(ctx, ask.Least, ask.Most, 0.03)
			return Grant{Allowance: allowance, Spent: err != nil}, nil
		})
		for range 3 {
			callers.Go(func() {
				for {
					hold, err := account.Reserve(t.Context(), least, most)
					if errors.Is(err, memory.ErrBudget) {
						return
					} else if err != nil || hold.Amount < most && book.Left() >= most {
						t.Errorf("a call got $%v of $%v that is left: %v", hold.Amount, book.Left(), err)
						return
					}
					_ = account.Settle(hold, ledger.Charge{Cost: new(hold.Amount * rand.Float64())})
				}
			})
		}
	}
	callers.Wait()
	totals, _, err := ledger.Read(file)
	counts, _ := ledger.Recorded(file)
	if err != nil || totals.Spent > budget || totals.Spent < budget-least || totals.CutOff > 0 || counts["d"] != totals.Calls {
		t.Errorf("%+v, with %d calls recorded: %v", totals, counts["d"], err)
	}
}

func TestNoCallIsSentBeforeItsReservationIsSaved(t *testing.T) {
	var saved Charges
	var outage error
	first := NewAccount(Charges{}, func(_ context.Context, charges Charges) error {
		if outage == nil {
			saved = charges
		}
		return outage
	}, nil)
	hold, _ := first.Reserve(t.Context(), 1, 1)
	_ = first.Settle(hold, ledger.Charge{Cost: new(0.5)})
	_, _ = first.Reserve(t.Context(), 2, 2)
	outage = errors.New("no answer")
	if _, err := first.Reserve(t.Context(), 3, 3); !errors.Is(err, outage) {
		t.Errorf("an unsaved reservation gave %v", err)
	}
	if done := NewAccount(saved, nil, nil).Charges().Done; len(done) != 2 || *done[0].Cost != 0.5 || done[1] != (ledger.Call{Reserved: 2}) {
		t.Errorf("the next attempt inherits %+v", done)
	}
}
