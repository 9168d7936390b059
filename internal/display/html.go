package display

import (
	_ "embed"
	"html/template"
)

// Style is the style sheet that the report and the viewer share.
//
//go:embed style.css
var Style string

// Templates defines the HTML template "sections", which lays out the result of report.Sections.
//
//go:embed sections.html
var Templates string

// Funcs returns the functions that [Templates] needs.
func Funcs() template.FuncMap {
	return template.FuncMap{"terms": func(headings []string) []Term { return terms(headings...) }, "term": terms}
}

// A Figure is a plot on a page.
type Figure struct {
	Title  string
	Source template.URL
}
