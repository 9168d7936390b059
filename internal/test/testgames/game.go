package testgames

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

var (
	//go:embed domain.pddl
	domain string
	//go:embed grammar.txt
	grammar string
)

// A Game describes a game of the project's own making.
type Game struct {
	// ID is <split>/<type>-<Object>-None-<Target>-<scene>/<trial>, from which the goal follows.
	ID   string
	Task string // the sentence after "Your task is to: "
	// Room lists receptacles, each with its objects: "Desk: Pen Pen DeskLamp". Both are numbered in
	// the order given. A receptacle that starts with + shares the location of the one before.
	Room []string
	// Old asks for the wording of ALFWorld 2.1.1: "put X in/on Y" and "You arrive at loc N".
	Old bool
}

// File returns the content of the game's game.tw-pddl.
func (g Game) File() string {
	text := strings.Replace(grammar, "TASK", g.Task, 1)
	if g.Old {
		text = strings.NewReplacer("move {o} to", "put {o} in/on", "move the {o} to", "put the {o} in/on", "at {r.name}", "at {to.name}").Replace(text)
	}
	file, _ := json.Marshal(map[string]any{"pddl_domain": domain, "grammar": text, "pddl_problem": g.problem(), "solvable": true}) // only text and a bool
	return string(file)
}

func (g Game) problem() string {
	serial := 1000 // identifiers descend, since ALFWorld numbers them downwards
	var objects, facts []string
	declare := func(id, kind string) string {
		if line := id + " - " + kind; !slices.Contains(objects, line) {
			objects = append(objects, line)
		}
		return id
	}
	fresh := func(name, kind string) string {
		serial--
		return declare(fmt.Sprintf("%s_bar_%d", name, serial), kind)
	}
	state := func(words ...string) { facts = append(facts, "("+strings.Join(words, " ")+")") }

	location := fresh("loc", "location")
	state("atLocation", declare("agent1", "agent"), location)
	for _, line := range g.Room {
		name, contents, _ := strings.Cut(line, ":")
		name, shares := strings.CutPrefix(name, "+")
		if !shares {
			location = fresh("loc", "location")
		}
		var place string
		if base, isBasin := strings.CutSuffix(name, "Basin"); isBasin {
			place = fresh(base+"_bar_Basin", "receptacle")
		} else {
			place = fresh(name, "receptacle")
		}
		state("receptacleType", place, declare(name+"Type", "rtype"))
		state("receptacleAtLocation", place, location)
		if slices.Contains([]string{"Cabinet", "Drawer", "Fridge", "Microwave", "Safe"}, name) {
			state("openable", place)
		}
		for name := range strings.FieldsSeq(contents) {
			object := fresh(name, "object")
			state("objectType", object, declare(name+"Type", "otype"))
			state("inReceptacle", object, place)
			if strings.HasSuffix(name, "Lamp") {
				state("toggleable", object)
			}
		}
	}
	return fmt.Sprintf("(define (problem test) (:domain household)\n(:objects\n%s)\n(:init\n%s)\n(:goal %s))",
		strings.Join(objects, "\n"), strings.Join(facts, "\n"), g.goal())
}

func (g Game) goal() string {
	parts := strings.Split(strings.Split(g.ID, "/")[1], "-")
	kind, object, target := parts[0], parts[1]+"Type", parts[3]+"Type"
	placed := "(exists (?r - receptacle ?o - object) (and (objectType ?o " + object + ") (receptacleType ?r " + target + ") (inReceptacle ?o ?r) %s))"
	switch kind {
	case "look_at_obj_in_light":
		return "(exists (?a - agent ?l - location ?r - receptacle ?o ?lamp - object) (and (objectType ?o " + object + ") (holds ?a ?o) " +
			"(objectType ?lamp " + target + ") (isToggled ?lamp) (inReceptacle ?lamp ?r) (receptacleAtLocation ?r ?l) (atLocation ?a ?l)))"
	case "pick_clean_then_place_in_recep":
		return fmt.Sprintf(placed, "(isClean ?o)")
	case "pick_heat_then_place_in_recep":
		return fmt.Sprintf(placed, "(isHot ?o)")
	case "pick_cool_then_place_in_recep":
		return fmt.Sprintf(placed, "(isCool ?o)")
	case "pick_two_obj_and_place":
		return fmt.Sprintf(placed, "(exists (?o2 - object) (and (not (= ?o ?o2)) (objectType ?o2 "+object+") (inReceptacle ?o2 ?r)))")
	}
	return fmt.Sprintf(placed, "")
}
