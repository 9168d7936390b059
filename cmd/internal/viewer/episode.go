package viewer

import (
	"net/http"
	"strconv"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

// turnLinks holds the address of each turn that a text may cite, by its number.
type turnLinks map[int]string

func turnURL(episode string, turn int) string { return episode + "#turn-" + strconv.Itoa(turn) }

func (b openedMemory) turnLinks(episode string) turnLinks {
	turns, _ := b.Turns(episode) // the episode's own page shows the error
	return linksTo(b.episodeURL(episode), turns)
}

func linksTo(page string, turns []memory.Turn) turnLinks {
	links := turnLinks{}
	for _, t := range turns {
		links[t.Turn] = turnURL(page, t.Turn)
	}
	return links
}

// points are the decisions or causes that an episode's compilation names, with the turns that they may cite.
type points struct {
	List  []memory.Point
	Turns turnLinks
}

// points returns nil for an episode with no compilation.
func (b openedMemory) points(e memory.Episode) *points {
	if e.Analysis == nil {
		return nil
	}
	return &points{e.Analysis.Points, b.turnLinks(e.ID)}
}

// speaker names whoever wrote a message that is not the agent's.
func speaker(role agent.Role) string {
	switch role {
	case agent.RoleSystem:
		return "System prompt"
	case agent.RoleUser:
		return "User"
	}
	return "Tool result"
}

func stepsOfTurns(turns []memory.Turn) (steps []*step) {
	for _, t := range turns {
		switch {
		case t.IsCall():
			steps = append(steps, &step{Kind: kindCall, Turn: t.Turn, Name: t.Name, Action: t.Action(), Reasoning: t.Reasoning, Result: t.Result, IsError: t.IsError})
		case t.Role == agent.RoleAssistant:
			steps = append(steps, &step{Kind: kindReply, Turn: t.Turn, Name: "says", Action: t.Content, Reasoning: t.Reasoning})
		default:
			steps = append(steps, &step{Kind: kindAside, Turn: t.Turn, Name: speaker(t.Role), Result: t.Content})
		}
	}
	return steps
}

// episodePage is what pages/episode.html shows.
type episodePage struct {
	memory.Episode
	Heading    string
	Points     *points
	Lessons    []entry
	Steps      []*step
	Story, Raw string // addresses
}

func (s *snapshot) episode(r *http.Request) (b openedMemory, e memory.Episode, err error) {
	if b, err = s.openedMemory(r); err != nil {
		return b, e, err
	}
	e, ok := b.Episode(r.PathValue("episode"))
	if !ok {
		err = notFound("memory %s has no episode %q", b.Name, r.PathValue("episode"))
	}
	return b, e, err
}

// evidence shows an episode's compilation above its raw turns.
func evidence(s *snapshot, r *http.Request) (page, error) {
	b, e, err := s.episode(r)
	if err != nil {
		return page{}, err
	}
	turns, err := b.Turns(e.ID)
	if err != nil {
		return page{}, err
	}
	content := episodePage{Episode: e, Heading: e.ID, Points: b.points(e), Lessons: b.citing(e), Steps: stepsOfTurns(turns), Raw: b.episodeURL(e.ID) + "/raw"}
	if practice := b.practice(); practice.find(e.Task) >= 0 {
		content.Story = practice.url(e.Task)
	}
	p := b.page("episode.html", e.ID, content)
	p.Find = r.FormValue("q")
	return p, nil
}

// rawEpisode serves an episode's turns as the text that an agent reads.
func rawEpisode(w http.ResponseWriter, r *http.Request, s *snapshot) error {
	b, e, err := s.episode(r)
	if err != nil {
		return err
	}
	return serveText(w, b.Dir, "raw/"+e.ID+"/turns.txt")
}
