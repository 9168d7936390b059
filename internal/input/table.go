package input

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

const (
	// MaxTitles is how many lines of a table are searched for its header.
	MaxTitles = 50
	maxHeader = 64 << 10
	maxRow    = 16 << 20
	maxCells  = 1 << 20 // of one row, each of which costs the CSV reader about a hundred bytes
	// maxBlank bounds the cells of all empty rows, each of which counts for ten at least. A spreadsheet can save a million such rows.
	maxBlank = 20 << 20
)

// ErrNoHeader says that none of a table's first lines is its header.
var ErrNoHeader = errors.New("no header")

// A Table reads CSV as spreadsheets and people save it: with any line ends, a title above the header, empty rows,
// and commas, semicolons, tabs or bars between cells. It holds one row at a time.
type Table struct {
	Header    []string
	Separator rune

	rows         *csv.Reader
	limit        rowLimit
	above, blank int // lines up to the header's end, and cells of empty rows so far
}

// NewTable reads text up to the first line whose cells, with one of the separators, satisfy isHeader.
func NewTable(text io.Reader, isHeader func(line int, cells []string) bool) (*Table, error) {
	lines := bufio.NewReaderSize(&newlineReader{r: text}, maxHeader)
	if start, _ := lines.Peek(4); string(start) == "PK\x03\x04" { // reading it meets any failure again
		return nil, Errorf("it is a workbook or an archive: save the sheet as CSV")
	}
	for number := 1; number <= MaxTitles; number++ {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			break
		} else if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		for _, separator := range ",;\t|" {
			header := csvReader(bytes.NewReader(line), separator)
			header.LazyQuotes = true
			if cells, _ := header.Read(); isHeader(number, cells) { // a line that does not parse is a title
				t := &Table{Header: cells, Separator: separator, above: number, limit: rowLimit{r: lines, separator: []byte{byte(separator)}}}
				t.rows = csvReader(&t.limit, separator)
				return t, nil
			}
		}
	}
	return nil, ErrNoHeader
}

func csvReader(text io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord, r.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return r
}

// Read returns the cells of the next row that is not empty, which are valid until the next call, and the line on
// which it starts. A row with a misplaced quote gives a [csv.ParseError], and the cells before that quote.
// At the end the error is io.EOF.
func (t *Table) Read() (cells []string, line int, err error) {
	for line = t.above + 1; ; line++ {
		t.limit.bytes, t.limit.cells = 0, 0
		cells, err = t.rows.Read()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return cells, t.above + bad.StartLine, err
		} else if len(cells) > 0 {
			line, _ = t.rows.FieldPos(0)
			line += t.above
		}
		if err != nil || !Blank(cells) {
			return cells, line, err
		}
		if t.blank += max(len(cells), 10); t.blank > maxBlank {
			return nil, line, Errorf("there are millions of empty rows or cells by this line: delete them")
		}
	}
}

// Blank reports whether cells hold nothing but space.
func Blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(c string) bool { return c != "" && strings.TrimSpace(c) != "" })
}

// A rowLimit fails once too much has been read for one row.
type rowLimit struct {
	r            io.Reader
	separator    []byte
	bytes, cells int
}

func (l *rowLimit) Read(p []byte) (int, error) {
	if l.bytes > maxRow || l.cells > maxCells {
		return 0, Errorf("the row passes the limit of %d MiB or %d cells; check that it is the right file, and that every quote is closed", maxRow>>20, maxCells)
	}
	n, err := l.r.Read(p)
	l.bytes, l.cells = l.bytes+n, l.cells+bytes.Count(p[:n], l.separator)
	return n, err
}
