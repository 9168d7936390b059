package scienceworld

import (
	"fmt"

	"github.com/agentrt-go/agentrt/envs"
)

const (
	wikiTrain = "wikitrace-train"
	wikiTest  = "wikitrace-test"
)

// A taskType has a number of variations, and those that WikiTrace trains and tests on.
type taskType struct {
	name                string
	variations          int
	wikiTrain, wikiTest []int
}

// WikiTrace's variations (Lee, Choi, Baek and Hwang, arXiv 2611.14320) are from the manifest in
// github.com/yukyeongleee/wikitrace at 25a83679 (Apache-2.0).
var types = []taskType{
	{"boil", 30, []int{0, 4, 7, 10, 13}, []int{21, 25, 27, 29}},
	{"change-the-state-of-matter-of", 30, []int{1, 6, 9, 10, 12}, []int{21, 23, 26, 27, 28, 29}},
	{"chemistry-mix", 32, []int{3, 9, 10, 11, 12}, []int{24, 25, 26, 27, 28, 29, 30, 31}},
	{"chemistry-mix-paint-secondary-color", 36, nil, nil},
	{"chemistry-mix-paint-tertiary-color", 36, nil, nil},
	{"find-animal", 300, nil, nil},
	{"find-living-thing", 300, nil, nil},
	{"find-non-living-thing", 300, nil, nil},
	{"find-plant", 300, nil, nil},
	{"freeze", 30, []int{0, 5, 9, 10, 13}, []int{21, 23, 26, 27, 28, 29}},
	{"grow-fruit", 126, nil, nil},
	{"grow-plant", 126, nil, nil},
	{"identify-life-stages-1", 14, nil, nil},
	{"identify-life-stages-2", 10, nil, nil},
	{"inclined-plane-determine-angle", 168, nil, nil},
	{"inclined-plane-friction-named-surfaces", 1386, nil, nil},
	{"inclined-plane-friction-unnamed-surfaces", 162, nil, nil},
	{"lifespan-longest-lived", 125, nil, nil},
	{"lifespan-longest-lived-then-shortest-lived", 125, nil, nil},
	{"lifespan-shortest-lived", 125, nil, nil},
	{"measure-melting-point-known-substance", 436, []int{38, 136, 190, 193, 200},
		[]int{334, 338, 355, 356, 357, 390, 395, 398, 402, 404, 405, 417, 427, 432}},
	{"measure-melting-point-unknown-substance", 300, []int{24, 27, 58, 64, 106},
		[]int{225, 232, 237, 239, 249, 250, 258, 259, 264, 266, 267, 275, 285, 293}},
	{"melt", 30, []int{1, 5, 7, 8, 13}, []int{21, 23, 26, 27, 28, 29}},
	{"mendelian-genetics-known-plant", 120, nil, nil},
	{"mendelian-genetics-unknown-plant", 480, nil, nil},
	{"power-component", 20, nil, nil},
	{"power-component-renewable-vs-nonrenewable-energy", 20, nil, nil},
	{"test-conductivity", 900, []int{2, 95, 158, 264, 440},
		[]int{679, 691, 700, 748, 785, 791, 812, 829, 847, 851, 854, 876, 889, 892}},
	{"test-conductivity-of-unknown-substances", 600, []int{4, 8, 126, 168, 170},
		[]int{463, 467, 469, 471, 477, 478, 484, 511, 531, 543, 547, 563, 593, 599}},
	{"use-thermometer", 540, []int{13, 27, 36, 93, 101},
		[]int{406, 419, 431, 433, 434, 438, 467, 469, 505, 528, 531, 532, 535, 537}},
}

func list(suite string) (tasks []envs.Task) {
	for _, t := range types {
		for _, variation := range t.in(suite) {
			tasks = append(tasks, envs.Task{ID: fmt.Sprintf("%s/%d", t.name, variation), Labels: map[string]string{envs.LabelType: t.name}})
		}
	}
	return tasks
}

// in returns the variations in a suite. Upstream splits them in order: two quarters, one, and the rest.
func (t taskType) in(suite string) (variations []int) {
	quarter := t.variations / 4
	from, to := 0, 2*quarter
	switch suite {
	case wikiTrain:
		return t.wikiTrain
	case wikiTest:
		return t.wikiTest
	case "dev":
		from, to = 2*quarter, 3*quarter
	case "test":
		from, to = 3*quarter, t.variations
	}
	for i := from; i < to; i++ {
		variations = append(variations, i)
	}
	return variations
}
