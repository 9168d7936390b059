package arch_test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"go/types"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/agentrt-go/agentrt/cmd/cli"
)

var update = flag.Bool("update", false, "add what is new to the listings in testdata")

var internalType = regexp.MustCompile(`[\w/]*internal/[\w/.]+`)

// holds fails if a promised line is gone, or if there is a line that has not been promised.
// resolve rewrites a promised line in today's terms.
func holds(t *testing.T, file string, now []string, resolve func(line string) string) {
	data, _ := os.ReadFile(file) // with none, every line is new
	promised := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	resolved := map[string]bool{}
	for _, line := range promised {
		if resolved[resolve(line)] = true; !slices.Contains(now, resolve(line)) {
			t.Errorf("an incompatible change; this is gone: %s", line)
		}
	}
	now = slices.DeleteFunc(now, func(line string) bool { return resolved[line] })
	all := slices.Compact(slices.Sorted(slices.Values(append(now, promised...))))
	if *update {
		if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range all {
		if !slices.Contains(promised, line) {
			t.Errorf("new, and a promise for good once listed with -update: %s", line)
		}
	}
}

func TestTheAPIKeepsItsPromises(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes},
		module+"agent/...", module+"sandbox/...", module+"envs/...", module+"memory/...", module+"harness/...", module+"prompts", module+"cmd/cli")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("the packages do not load: ", err)
	}
	// A type that was renamed, or moved, is the same type as the alias that keeps its old name. So each
	// line, promised or current, is compared with such names replaced by the type that they stand for.
	aliases := map[string]string{}
	var lines []string
	for _, p := range loaded {
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() && !strings.Contains(p.PkgPath, "/internal") {
				if alias, ok := object.Type().(*types.Alias); ok && alias.Obj() == object {
					if named, ok := types.Unalias(alias).(*types.Named); ok {
						aliases[strings.TrimPrefix(p.PkgPath, module)+"."+name] = internalType.ReplaceAllString(typeText(named), "(internal)")
					}
				}
				for _, line := range describe(object) {
					// No program outside can name an internal type, so which one it is may change.
					line = internalType.ReplaceAllString(line, "(internal)")
					lines = append(lines, strings.TrimPrefix(p.PkgPath, module)+": "+line)
				}
			}
		}
	}
	qualified := regexp.MustCompile(`[\w/]+\.\w+`)
	holds(t, "testdata/api.txt", lines, func(line string) string {
		return qualified.ReplaceAllStringFunc(line, func(name string) string { return cmp.Or(aliases[name], name) })
	})
}

func typeText(t types.Type) string {
	return types.TypeString(canonical(t), func(p *types.Package) string { return strings.TrimPrefix(p.Path(), module) })
}

// describe gives a line for each thing that can be added without breaking a program. An interface
// is one line, because another method would break its implementations.
func describe(object types.Object) (lines []string) {
	name := object.Name()
	if _, ok := object.(*types.TypeName); !ok {
		return []string{name + " " + typeText(object.Type())}
	}
	switch under := object.Type().Underlying().(type) {
	case *types.Interface:
		var methods []string
		for m := range under.Methods() {
			methods = append(methods, m.Name()+" "+typeText(m.Type()))
		}
		return []string{fmt.Sprintf("type %s interface{ %s }", name, strings.Join(methods, "; "))}
	case *types.Struct:
		lines = append(lines, "type "+name+" struct")
		for i := range under.NumFields() {
			if f := under.Field(i); f.Exported() {
				tag := regexp.MustCompile(`json:"[^",]*`).FindString(under.Tag(i))
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s.%s %s %s", name, f.Name(), typeText(f.Type()), strings.Replace(tag, `"`, "", 1))))
			}
		}
	default:
		lines = append(lines, "type "+name+" "+typeText(under))
	}
	for m := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if m.Obj().Exported() {
			lines = append(lines, fmt.Sprintf("%s.%s %s", name, m.Obj().Name(), typeText(m.Type())))
		}
	}
	return lines
}

// canonical returns t with aliases resolved and without the names of parameters, because no program
// depends on either.
func canonical(t types.Type) types.Type {
	switch t := t.(type) {
	case *types.Alias:
		if t.Obj().Pkg() == nil { // any
			return t
		}
		return canonical(t.Rhs())
	case *types.Pointer:
		return types.NewPointer(canonical(t.Elem()))
	case *types.Slice:
		return types.NewSlice(canonical(t.Elem()))
	case *types.Map:
		return types.NewMap(canonical(t.Key()), canonical(t.Elem()))
	case *types.Signature:
		strip := func(tuple *types.Tuple) *types.Tuple {
			var vars []*types.Var
			for v := range tuple.Variables() {
				vars = append(vars, types.NewParam(0, nil, "", canonical(v.Type())))
			}
			return types.NewTuple(vars...)
		}
		return types.NewSignatureType(nil, nil, nil, strip(t.Params()), strip(t.Results()), t.Variadic())
	}
	return t
}

func command(t *testing.T, args ...string) (status int, output string) {
	var out bytes.Buffer
	noKeys := func(name string) string {
		if name == "AGENTRT_IMAGE" {
			return os.Getenv(name)
		}
		return ""
	}
	status = cli.Program{Stdin: strings.NewReader(""), Stdout: &out, Stderr: &out, Getenv: noKeys}.Run(t.Context(), args)
	return status, out.String()
}

func TestTheCommandKeepsItsPromises(t *testing.T) {
	var lines []string
	var walk func(path string)
	walk = func(path string) {
		_, help := command(t, append(strings.Fields(path), "--help")...)
		if path != "" && !strings.Contains(help, "Example") {
			t.Errorf("the help of %s has no example", path)
		}
		_, options, _ := strings.Cut(help, "OPTIONS:")
		for _, line := range regexp.MustCompile(`(?m)^ +(--\S.*?)(  |$)`).FindAllStringSubmatch(options, -1) {
			for _, flag := range regexp.MustCompile(`(--[a-z-]+)( [^\[,\s])?`).FindAllStringSubmatch(line[1], -1) {
				lines = append(lines, strings.TrimSpace(path+" "+flag[1]))
			}
		}
		_, next := command(t, "completion", "--after", path)
		for word := range strings.FieldsSeq(next) {
			if !strings.HasPrefix(word, "-") && word != "help" {
				walk(strings.TrimSpace(path + " " + word))
			}
		}
	}
	walk("")
	_, methods := command(t, "methods")
	for line := range strings.Lines(methods) {
		name := strings.Fields(line)[0]
		_, settings := command(t, "methods", name)
		for _, key := range regexp.MustCompile(`(?m)^    "(\w+)":`).FindAllStringSubmatch(settings, -1) {
			lines = append(lines, "method "+name+": "+key[1])
		}
		lines = append(lines, "method "+name)
	}
	_, presets := command(t, "presets")
	for line := range strings.Lines(presets) {
		lines = append(lines, "preset "+strings.Fields(line)[0])
	}
	holds(t, "testdata/command.txt", lines, func(line string) string { return line })
}
