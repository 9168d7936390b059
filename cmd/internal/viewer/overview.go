package viewer

import (
	"html/template"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/harness/report"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/internal/rundir"
)

// howToResume matches the end of the flag on an unfinished arm. Every page says that already, and knows
// whether the run is still going.
var howToResume = regexp.MustCompile(`(is unfinished: .* planned episodes\.) .*`)

// describe returns the name of the runs and the time of their latest result.
func (s *snapshot) describe() (name string, written time.Time) {
	var trials []string
	for _, r := range s.analysis.Rows {
		trials = append(trials, r.Dirs...)
	}
	return rundir.Describe(trials)
}

func (v *viewer) overview(s *snapshot, r *http.Request) (page, error) {
	sections := report.Sections(s.analysis)
	for i, section := range sections {
		if i < len(s.comparisons) { // they come first, in the same order
			sections[i].Link = s.comparisons[i].url("/tasks")
		}
		for j, flag := range section.Flags {
			section.Flags[j] = howToResume.ReplaceAllString(flag, "$1")
		}
		for _, p := range s.plots {
			if p.Section == section.Title {
				source := template.URL("/plot/" + p.Name + "?v=" + s.version)
				sections[i].Figures = append(sections[i].Figures, display.Figure{Title: p.Title, Source: source})
			}
		}
	}
	content := map[string]any{"Sections": sections, "Memories": s.memories, "Stores": v.listStores(r), "Legend": display.Legend}
	content["Run"], content["Written"] = s.describe()
	return page{Template: "overview.html", Title: "Did the memory help?", Live: true, Content: content}, nil
}

func plot(w http.ResponseWriter, r *http.Request, s *snapshot) error {
	i := slices.IndexFunc(s.plots, func(p report.Plot) bool { return p.Name == r.PathValue("name") })
	if i < 0 {
		return notFound("there is no plot %q", r.PathValue("name"))
	}
	w.Header().Set("Content-Type", "image/svg+xml")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	return s.plots[i].SVG(w)
}

func download(w http.ResponseWriter, _ *http.Request, s *snapshot) error {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'") // the report has a policy of its own
	name, written := s.describe()
	if written.IsZero() {
		written = time.Now()
	}
	file := strings.ReplaceAll(name, ", ", "+") + "-" + written.UTC().Format(time.DateOnly) + ".html"
	w.Header().Set("Content-Disposition", mime.FormatMediaType("inline", map[string]string{"filename": strings.TrimPrefix(file, "-")}))
	return report.HTML(w, s.analysis)
}
