package memory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
)

// renderPinned gives pinned turns up to two thirds of the room. The others are shortened to fit the rest, and
// then those farthest from a pinned turn and from both ends are left out.
func renderPinned(turns []Turn, limit int) string {
	turns = slices.DeleteFunc(slices.Clone(turns), func(t Turn) bool { return t.Role == agent.RoleSystem })
	texts := make([]string, len(turns))
	fit := func(pinned bool, room, shortest int) (size int) {
		for each := limit; ; each = each * 2 / 3 {
			size = 0
			for i, t := range turns {
				if t.Pinned == pinned {
					var out strings.Builder
					renderTurn(&out, t, each)
					texts[i], size = out.String(), size+out.Len()
				}
			}
			if size <= room || each < shortest {
				return size
			}
		}
	}
	if fit(true, limit, limit+1)+fit(false, limit, limit+1) <= limit {
		return strings.TrimSpace(strings.Join(texts, ""))
	}
	room := limit - fit(true, limit*2/3, 100)
	if fit(false, room, 300) <= room {
		return strings.TrimSpace(strings.Join(texts, ""))
	}
	const gapNotice = 40
	distance, order := make([]int, len(turns)), make([]int, len(turns))
	for i, t := range turns {
		if order[i] = i; t.Pinned {
			room -= gapNotice
		} else if i > 0 {
			distance[i] = distance[i-1] + 1
		}
	}
	distance[len(turns)-1] = 0
	for i := len(turns) - 2; i >= 0; i-- {
		distance[i] = min(distance[i], distance[i+1]+1)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(distance[a], distance[b]) })
	for _, i := range order {
		if !turns[i].Pinned {
			if room -= len(texts[i]); room < 0 {
				texts[i] = ""
			}
		}
	}
	var out strings.Builder
	from := 0
	for i, text := range texts {
		if text != "" {
			out.WriteString(text)
			from = i + 1
		} else if i == len(texts)-1 || texts[i+1] != "" {
			fmt.Fprintf(&out, "[… turns %d to %d left out …]\n", turns[from].Turn, turns[i].Turn)
		}
	}
	// Only thousands of pinned turns can still be too long.
	return agent.Clip(strings.TrimSpace(out.String()), limit+gapNotice)
}
