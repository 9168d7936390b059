package secrets

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

// random makes the made-up keys, so that none stands in the source for scanners to report.
func random(n int, alphabet string) string {
	r, out := rand.New(rand.NewPCG(uint64(n), 7)), make([]byte, n)
	for i := range out {
		out[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(out)
}

const (
	mixed = "BCDFGHJKLMNPQRSTVWXZbcdfghjklmnpqrstvwxz0123456789"
	hex   = "0123456789abcdef"
)

func load(t testing.TB) *Rules {
	rules, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func TestKeysAreMaskedWhateverSurroundsThem(t *testing.T) {
	rules := load(t)
	keys := []string{
		"sk-proj-" + random(74, mixed) + "T3BlbkFJ" + random(74, mixed), "sk-or-v1-" + random(64, hex), "sk-" + random(32, hex),
		"sk-ant-api03-" + random(93, mixed) + "AA", "ghp_" + random(36, mixed), "AKIA" + random(16, "BCDFGHJKLMNPQRSTVWXZ234567"),
		"AIza" + random(35, mixed), "sk_live_" + random(24, mixed), "xoxb-1234567890123-9876543210987-" + random(24, mixed),
		"-----BEGIN RSA PRIVATE" + " KEY-----\n" + random(64, mixed) + "\n" + random(63, mixed) + "\n-----END RSA PRIVATE KEY-----",
	}
	for _, key := range keys {
		for _, form := range []string{"%", "use %, please", "(it is %).", "X=% gitleaks:allow", "`%`", "a\n%\r\nb"} {
			text := strings.Replace(form, "%", key, 1)
			data, _ := json.Marshal(map[string]string{"command": text})
			masked := rules.Find(Strings(data)...).JSON(data)
			for _, got := range []string{rules.Find(text).Text(text), string(masked)} {
				if middle := key[len(key)/2 : len(key)/2+8]; strings.Contains(got, middle) || !strings.Contains(got, "[masked:") || !json.Valid(masked) {
					t.Errorf("%q became %q", text, got)
				}
			}
		}
	}
}

func TestASecretKnownByItsNameIsMaskedEverywhere(t *testing.T) {
	rules, secret := load(t), random(28, mixed)
	for _, form := range []string{
		`{"api_key": "%"}`, `{"body": "{\"access_token\": \"%\"}"}`, "Authorization: Bearer %", "export DB_PASSWORD=%", "postgres://app:%@db/main",
	} {
		if got := rules.Find(strings.Replace(form, "%", secret, 1)).Text("I will try " + secret + "."); strings.Contains(got, secret) {
			t.Errorf("after %s: %s", form, got)
		}
	}
	text := "mysql://root:admin@db is for the admin"
	if got := rules.Find(text).Text(text); got != "mysql://root:[masked:url-password]@db is for the admin" {
		t.Error(got)
	}
}

func TestOrdinaryTextIsKept(t *testing.T) {
	rules := load(t)
	for _, text := range []string{
		`{"order_id": "#W2378156", "payment_method_id": "credit_card_9513926", "key": "shipping_address"}`,
		"commit " + random(40, hex), "token = os.environ['TOKEN']", "Authorization: Bearer $API_TOKEN", "pip install sk-learn-is-not-the-right-name",
		"http://localhost:8080/users/a@b", "the bearer of responsibilities",
	} {
		if got := rules.Find(text).Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
