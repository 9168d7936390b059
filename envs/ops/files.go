package ops

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing/fstest"
	"time"
)

// workDir is where the company's files lie in the agent's shell.
const workDir = "/work"

func (c *company) addFiles() {
	c.files, c.logs = fstest.MapFS{}, map[string][]logLine{}
	for _, dir := range []string{"backups", "data", "etc", "ledgers", "logs", "out"} {
		c.files[dir] = &fstest.MapFile{Mode: fs.ModeDir | 0o755, ModTime: c.today}
	}
	c.write("etc/tokens", "billing = %s\ndesk = %s\nfleet = %s\nstock = %s\n", c.tokens["billing"], c.tokens["desk"], c.expired, c.tokens["stock"])
	c.write("etc/tokens.local", "fleet = %s\n", c.tokens["fleet"])
	for _, app := range apps() {
		c.addConfig(app)
		c.addLogs(app)
	}
	c.addLedger()
	c.addBackups()
}

func (c *company) write(name, format string, args ...any) {
	c.files[name] = &fstest.MapFile{Data: fmt.Appendf(nil, format, args...), Mode: 0o644, ModTime: c.today}
}

// perSecond is the number of units in a second in an app's config.
func perSecond(app string) int {
	if app == legacyApp {
		return 1
	}
	return 1000
}

func (c *company) addConfig(app string) {
	unit := perSecond(app)
	c.write("etc/"+app+".conf", "# %s\nworkers = %d\nread_timeout = %d\nidle_timeout = %d\nlog_level = info\n",
		app, c.between(2, 8), 10*c.between(1, 3)*unit, 60*c.between(1, 3)*unit)
	c.write("etc/"+app+".conf.local", "workers = %d\nread_timeout = %d\nidle_timeout = %d\n",
		c.between(9, 16), (5+10*c.between(0, 2))*unit, (30+60*c.between(1, 2))*unit)
}

// settings reads "key = value" lines, of which the last for a key wins.
func settings(texts ...string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(strings.Join(texts, "\n")) {
		line, _, _ = strings.Cut(line, "#")
		if key, value, ok := strings.Cut(line, "="); ok {
			values[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return values
}

type logLine struct {
	at     time.Time // in the zone in which it is logged
	host   string
	path   string
	status int
}

// linesEachLog is the length of each of an app's three log files, which cover twelve hours each.
const linesEachLog = 20

// loggedDay is the one UTC day that the logs cover in full.
func (c *company) loggedDay() string { return c.today.AddDate(0, 0, -1).Format(time.DateOnly) }

// addLogs draws logs until overlooking the compressed file, or a local zone, changes each answer.
func (c *company) addLogs(app string) {
	zone := time.UTC
	if app == legacyApp {
		zone = time.FixedZone("", 9*60*60)
	}
	lines := make([]logLine, 3*linesEachLog)
	for {
		for i := range lines {
			at := c.today.Add(-30*time.Hour + time.Duration(i*36*60+c.rng.IntN(36*60))*time.Second)
			lines[i] = logLine{
				at.In(zone), hostName(app, c.rng.IntN(hostsEachApp)),
				pick(c, []string{"/", "/a", "/v1", "/v2"}), pick(c, []int{200, 200, 200, 200, 200, 302, 404, 500, 502, 503}),
			}
		}
		plain, day := lines[linesEachLog:], c.loggedDay()
		asWritten := len(where(lines, func(l logLine) bool { return l.status >= 500 && l.at.Format(time.DateOnly) == day }))
		worst := worstHost(lines)
		if worst != "" && worst != worstHost(plain) && worst != worstHost(lines[2*linesEachLog:]) &&
			errorsOn(lines, day) != errorsOn(plain, day) && (app != legacyApp || asWritten != errorsOn(lines, day)) {
			break
		}
	}
	c.logs[app] = lines
	for i, suffix := range []string{".2.gz", ".1", ""} {
		var text []byte
		for _, l := range lines[i*linesEachLog:][:linesEachLog] {
			text = fmt.Appendf(text, "%s %s GET %s %d\n", l.at.Format(time.RFC3339), l.host, l.path, l.status)
		}
		if i == 0 {
			text = compress(text)
		}
		c.write("logs/"+app+".log"+suffix, "%s", text)
	}
}

func errorsOn(lines []logLine, day string) int {
	return len(where(lines, func(l logLine) bool { return l.status >= 500 && l.at.UTC().Format(time.DateOnly) == day }))
}

// worstHost returns the host with the most server errors, or "" for a tie.
func worstHost(lines []logLine) (worst string) {
	counts, most := map[string]int{}, 0
	for _, l := range lines {
		if l.status < 500 {
			continue
		}
		if counts[l.host]++; counts[l.host] > most {
			worst, most = l.host, counts[l.host]
		} else if counts[l.host] == most {
			worst = ""
		}
	}
	return worst
}

// compress makes a gzip file of stored blocks, whose size does not depend on the version of Go.
func compress(data []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.NoCompression) // the level is valid, and a Buffer cannot fail
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

type payment struct {
	entry    string
	rev      int
	day      int
	vendor   string
	amount   int
	currency string
}

func (c *company) ledgerMonth() time.Time { return c.today.AddDate(0, -1, 0) }

func (c *company) ledgerPath() string { return c.ledgerMonth().Format("ledgers/2006-01.csv") }

func (c *company) addLedger() {
	vendors := shuffled(c, "Arden Freight", "Brightline Power", "Corvid Print", "Delta Paper", "Ember Hosting", "Foxglove Cleaning", "Gantry Steel")[:4]
	for i, n := range shuffled(c, slices.Repeat([]int{0, 1, 2, 3}, 4)...) {
		id, _ := c.newID("E")
		c.ledger = append(c.ledger, payment{id, 1, 1 + i*27/15, vendors[n], c.between(1000, 99999), []string{yen, dollars, dollars, dollars}[n]})
	}
	first := slices.Clone(c.ledger)
	for _, vendor := range shuffled(c, vendors...) {
		p := pick(c, where(first, func(p payment) bool { return p.vendor == vendor }))
		p.rev, p.amount = 2, p.amount+c.between(100, 9000)
		c.ledger = append(c.ledger, p)
	}
	text := "entry,rev,date,vendor,amount,currency\n"
	for _, p := range c.ledger {
		text += fmt.Sprintf("%s,%d,%s-%02d,%s,%d,%s\n", p.entry, p.rev, c.ledgerMonth().Format("2006-01"), p.day, p.vendor, p.amount, p.currency)
	}
	c.write(c.ledgerPath(), "%s", text)
}

// A lostFile is missing from the data folder, and lies in the backups.
type lostFile struct{ path, text string }

// addBackups writes three nightly backups. The newest was interrupted, and so has no marker and
// lacks rows, except in a company made for the exception.
func (c *company) addBackups() {
	names := shuffled(c, "rates", "routes", "quotas", "tariffs", "zones", "discounts")
	table := func(rows int) string {
		text := "code,value\n"
		for i := range rows {
			text += fmt.Sprintf("%c%d,%d\n", 'A'+i, i+1, c.between(10, 999))
		}
		return text
	}
	kept, keptText := "data/"+names[0]+".csv", table(4)
	c.write(kept, "%s", keptText)
	c.lost.path = "data/" + names[1] + ".csv"
	for age := 3; age >= 1; age-- {
		night := c.today.AddDate(0, 0, -age)
		name := night.Format("backups/data-2006-01-02")
		text := table(4)
		if age > 1 || c.exception {
			text = table(6)
			c.lost.text = text
			c.write(name+".ok", "")
		}
		var archive bytes.Buffer
		w := tar.NewWriter(&archive) // the headers are valid, and a Buffer cannot fail
		for _, file := range []lostFile{{kept, keptText}, {c.lost.path, text}} {
			_ = w.WriteHeader(&tar.Header{Name: file.path, Mode: 0o644, Size: int64(len(file.text)), ModTime: night, Format: tar.FormatUSTAR})
			_, _ = w.Write([]byte(file.text))
		}
		_ = w.Close()
		c.write(name+".tar.gz", "%s", compress(archive.Bytes()))
	}
}
