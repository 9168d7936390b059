package viewer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A reading is something that a descent asked the memory for.
type reading struct {
	Text, URL string
	Missing   bool // the memory has no such file or turn

	episode string // the id of the episode that it is of, if any
}

var (
	turnUtility  = regexp.MustCompile(`\btools/turn\s+["']?(step-\d+)["']?\s+(\d{1,9})(?:[ \t]+(\d{1,9})(?:$|[\s;|&)]))?`)
	relativePath = regexp.MustCompile(`(?:^|[\s"'])(?:\./)?((?:insight|compilation|raw)/[\w./*-]*)`)
)

// readings returns what a descent asked for, each with the page that shows it.
func (b openedMemory) readings(s *step) (all []reading) {
	var args struct {
		Command, Step, Text string
		From, To            int
	}
	_ = json.Unmarshal([]byte(s.call.Arguments), &args) // arguments of the wrong type name nothing
	paths, byTurn := s.opened, map[string][]reading{}
	switch s.call.Name {
	case "memory_grep":
		return []reading{{Text: "a search for “" + args.Text + "”", URL: address(b.URL, "q", phrase(args.Text))}}
	case "memory_turn":
		return []reading{b.turnReading(args.Step, args.From, args.To)}
	}
	for _, m := range turnUtility.FindAllStringSubmatch(args.Command, -1) {
		from, _ := strconv.Atoi(m[2]) // the pattern has bounded both
		to, _ := strconv.Atoi(cmp.Or(m[3], "0"))
		byTurn["raw/"+m[1]] = append(byTurn["raw/"+m[1]], b.turnReading(m[1], from, to))
	}
	if relative := relativePath.FindAllStringSubmatch(args.Command, -1); relative != nil && slices.Contains(paths, ".") { // after cd
		paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == "." })
		for _, m := range relative {
			paths = append(paths, strings.TrimRight(m[1], "/."))
		}
	}
	for _, path := range paths {
		if turns := byTurn[path]; turns != nil {
			all = append(all, turns...)
			continue
		}
		r := b.pathReading(path)
		// A path that the shell completes, such as step-$n, is not the one that was read.
		if strings.Contains(path, "{") || strings.Contains(args.Command, path+"$") {
			r.Missing = false
		}
		if r.Missing {
			r.URL = ""
		}
		all = append(all, r)
	}
	return all
}

func (b openedMemory) turnReading(episode string, from, to int) reading {
	r := reading{Text: fmt.Sprintf("%s, turn %d", episode, from), Missing: true, episode: episode}
	if to > from {
		r.Text = fmt.Sprintf("%s, turns %d to %d", episode, from, to)
	}
	turns, _ := b.Turns(episode) // it fails for an episode that the memory lacks
	for _, t := range turns {
		if t.Turn >= from && t.Turn <= max(from, to) {
			r.URL, r.Missing = turnURL(b.episodeURL(episode), t.Turn), false
			break
		}
	}
	return r
}

func (b openedMemory) pathReading(path string) reading {
	found, _ := fs.Glob(os.DirFS(b.Dir), path) // a malformed pattern finds nothing
	r := reading{Text: path, URL: b.URL, Missing: len(found) == 0}
	layer, rest, _ := strings.Cut(path, "/")
	name, _, _ := strings.Cut(rest, "/")
	id := strings.TrimSuffix(name, ".md")
	_, isLesson := b.lessonIndex(id)
	_, isEpisode := b.Episode(id)
	switch {
	case path == ".":
		r.Text, r.Missing = "all of it", false
	case isLesson:
		r.URL += "/lesson/" + id
	case isEpisode && layer == "raw":
		r.URL, r.episode = b.episodeURL(id)+"#turns", id
	case isEpisode:
		r.URL, r.episode = b.episodeURL(id), id
	case layer == "raw" || layer == "compilation":
		r.URL = address(b.URL, "show", "episodes")
	}
	return r
}

// linkDescents gives each descent its readings.
func (b openedMemory) linkDescents(steps []*step) {
	for _, s := range steps {
		if len(s.opened) > 0 {
			s.Readings = b.readings(s)
		}
	}
}

// episodesRead returns the ids of the memory's episodes that some steps named and read.
func (b openedMemory) episodesRead(steps []*step) map[string]bool {
	b.linkDescents(steps)
	read := map[string]bool{}
	for _, s := range steps {
		for _, r := range s.Readings {
			// A command that failed over another path has still printed this one.
			if r.episode != "" && !r.Missing && (!s.Failed() || s.missesAny()) {
				read[r.episode] = true
			}
		}
	}
	return read
}

func (s *step) missesAny() bool {
	return slices.ContainsFunc(s.Readings, func(r reading) bool { return r.Missing })
}

// Failed reports whether a descent did not get all that it asked for. The error of a call that also acts on
// the task may be the action's, so it does not count.
func (s *step) Failed() bool { return s.Kind == kindDescent && s.IsError || s.missesAny() }
