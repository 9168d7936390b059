package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/agentrt-go/agentrt/internal/input"
)

const (
	maxDotenv         = 1 << 20
	maxDotenvExpanded = 4 << 20
)

var (
	// dotenvStatement matches space, a comment, or an assignment with its name and value, as godotenv delimits them.
	dotenvStatement = regexp.MustCompile(`\A(?:[\s\v\x85\p{Z}]+|#.*|(?:export` + dotenvSpace + `+)?([\w.\pL\pN \t\xa0]*)[=:]` + dotenvSpace + `*` +
		`("(?:[^"\\]|\\+[^\\])*"|'(?:[^'\\]|\\+[^\\])*'|.*))`)
	dotenvReference = regexp.MustCompile(`\$\(?\{?([A-Z0-9_]+)`)
)

const dotenvSpace = `[ \t\v\f\x85\xa0]`

// readDotenv reads .env in the working folder. Its values never enter the process's environment, so
// no child inherits them.
func readDotenv() (map[string]string, error) {
	if info, err := os.Stat(".env"); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() { // a Python virtual environment
		return nil, nil
	}
	text, err := input.ReadText(".env", maxDotenv)
	if err != nil {
		return nil, err
	}
	return parseDotenv(text)
}

func parseDotenv(text string) (map[string]string, error) {
	text = input.Newlines(text)
	if err := checkDotenv(text); err != nil {
		return nil, err
	}
	values, err := godotenv.Unmarshal(text)
	if err != nil { // its message quotes the file, keys and all
		return nil, input.Errorf(".env: %s", dotenvForm)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		upper := strings.ToUpper(name)
		values[upper] = cmp.Or(values[upper], values[name])
	}
	return values, nil
}

const dotenvForm = "write NAME=value, close any quote, and start a comment with #"

// checkDotenv names the first line that is no assignment, and adds up how long the values will be once each $NAME in
// them is replaced. The parser has no bound on that, and thirty lines that each double a value would fill the memory.
func checkDotenv(text string) error {
	sizes, total := map[string]int{}, 0
	for rest := text; rest != ""; {
		line := func() int { return 1 + strings.Count(text[:len(text)-len(rest)], "\n") }
		match := dotenvStatement.FindStringSubmatch(rest)
		if match == nil || isUnclosed(match[2]) {
			return input.Errorf(".env, line %d: %s", line(), dotenvForm)
		}
		value := match[2]
		size := len(value)
		if strings.HasPrefix(value, `"`) {
			value = strings.ReplaceAll(value, `\`, "") // escapes are undone before names are replaced
		}
		if !strings.HasPrefix(value, "'") && strings.Contains(value, "$") {
			for _, reference := range dotenvReference.FindAllStringSubmatch(value, -1) {
				size += sizes[reference[1]]
			}
		}
		if total += size; total > maxDotenvExpanded {
			return input.Errorf(".env, line %d: with each $NAME replaced, its values pass the limit of %d MiB; put a value in single quotes to keep its $",
				line(), maxDotenvExpanded>>20)
		}
		name := strings.TrimSpace(match[1])
		sizes[name], rest = max(sizes[name], size), rest[len(match[0]):]
	}
	return nil
}

func isUnclosed(value string) bool {
	return value != "" && strings.ContainsAny(value[:1], `"'`) && (len(value) == 1 || value[len(value)-1] != value[0] || value[len(value)-2] == '\\')
}
