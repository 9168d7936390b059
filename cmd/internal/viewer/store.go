package viewer

import (
	"context"
	"net/http"

	"github.com/agentrt-go/agentrt/memory/store"
)

// A Store is a store to show. The viewer only reads it.
type Store struct {
	*store.Store
}

// addStores adds the routes of the stores' pages.
func (v *viewer) addStores(mux *http.ServeMux) http.Handler { return mux }

// listStores returns what the overview shows of the stores.
func (v *viewer) listStores(context.Context) []Store { return v.stores }
