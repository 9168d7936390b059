// Package testpostgres gives a test a schema of its own on the server that AGENTRT_TEST_POSTGRES names.
package testpostgres

import (
	"crypto/rand"
	"database/sql"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver

	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

// Schema returns the address of a new store, which is dropped when the test ends.
func Schema(t *testing.T) string {
	server, schema := testenv.Var(t, "AGENTRT_TEST_POSTGRES"), "test_"+strings.ToLower(rand.Text())
	t.Cleanup(func() {
		pool, err := sql.Open("pgx", server)
		if err != nil {
			t.Fatal(err)
		}
		defer pool.Close()
		if _, err := pool.Exec(`DROP SCHEMA IF EXISTS ` + schema + ` CASCADE`); err != nil {
			t.Error(err)
		}
	})
	return server + "?search_path=" + schema
}
