package report

import (
	"image/color"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/agentrt-go/agentrt/internal/display"
)

const (
	plotWidth vg.Length = 340
	rowHeight vg.Length = 15
)

// SVG writes the plot as SVG.
func (p Plot) SVG(w io.Writer) error { return p.write(w, vgsvg.New(plotWidth, p.height())) }

// PDF writes the plot as PDF, with its font embedded.
func (p Plot) PDF(w io.Writer) error { return p.write(w, pdfCanvas{vgpdf.New(plotWidth, p.height())}) }

// A pdfCanvas converts text to Windows-1252, which is how the library's PDF fonts read its bytes.
type pdfCanvas struct{ *vgpdf.Canvas }

func (c pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	var encoded []byte
	for _, r := range text {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if !ok {
			b = '?'
		}
		encoded = append(encoded, b)
	}
	c.Canvas.FillString(face, at, string(encoded))
}

func (p Plot) height() vg.Length { return max(200, 70+rowHeight*vg.Length(len(p.series))) }

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func grey(y uint8) color.Color { return color.Gray{Y: y} }

// glyph gives an arm a colour from Okabe and Ito's palette and a shape, so that the arms can be told
// apart without colour too.
func (s series) glyph() draw.GlyphStyle {
	palette := []uint32{0x666666, 0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7, 0xE69F00, 0x56B4E9}
	shapes := []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.RingGlyph{}, draw.SquareGlyph{}, draw.TriangleGlyph{}}
	rgb := palette[s.style%len(palette)]
	return draw.GlyphStyle{Color: color.RGBA{uint8(rgb >> 16), uint8(rgb >> 8), uint8(rgb), 255}, Radius: 3.5, Shape: shapes[s.style%len(shapes)]}
}

func (s series) name() string { return text.Snip(display.Plain(s.label), 28, "...") }

func (p Plot) write(w io.Writer, canvas vg.CanvasWriterTo) error {
	g := plot.New()
	g.BackgroundColor = nil
	g.Title.Text, g.Title.TextStyle.Font, g.Title.Padding = p.Title, sans(11), 8
	g.X.Label.Text, g.Y.Label.Text = p.x, p.y
	for _, axis := range []*plot.Axis{&g.X, &g.Y} {
		axis.Label.TextStyle.Font, axis.Label.Padding, axis.Tick.Label.Font = sans(9), 4, sans(8.5)
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Padding = grey(130), grey(130), 3, 0
		axis.Tick.Marker = plot.TickerFunc(roundTicks)
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = grey(225), grey(225)
	g.Add(grid)

	legend := plot.NewLegend()
	legend.Top, legend.Left, legend.TextStyle.Font, legend.Padding, legend.ThumbnailWidth, legend.YOffs = true, true, sans(8.5), 4, 10, -20
	var rows []plot.Tick
	if p.joined {
		for _, s := range p.series {
			s.addBars(g, s.paleLine())
		}
	}
	for i, s := range p.series {
		if p.y == "" {
			y := float64(len(p.series) - 1 - i)
			s.points, rows = []point{{s.points[0].x, exact(y)}}, append(rows, plot.Tick{Value: y, Label: s.name() + " "})
		}
		dots, err := s.addTo(g, p.joined)
		if err != nil {
			return err
		}
		legend.Add(s.name(), dots)
	}
	area := draw.Crop(draw.New(canvas), 4, -8, 4, -4)
	if p.y == "" {
		g.Y.Min, g.Y.Max, g.Y.Tick.Marker = -0.6, float64(len(rows))-0.4, plot.ConstantTicks(rows)
		g.Add(&plotter.Line{XYs: plotter.XYs{{Y: g.Y.Min}, {Y: g.Y.Max}}, LineStyle: draw.LineStyle{Color: grey(60), Width: 0.8, Dashes: []vg.Length{3, 3}}})
		pad(&g.X, math.Inf(-1), math.Inf(1))
	} else {
		pad(&g.Y, 0, 100)
		if !p.joined {
			g.X.Min = 0
		}
		pad(&g.X, 0, math.Inf(1))
		beside := legend.Rectangle(area).Size().X
		legend.Draw(draw.Crop(area, area.Size().X-beside, 0, 0, 0))
		area = draw.Crop(area, 0, -beside-10, 0, 0)
	}
	if p.joined {
		g.X.Tick.Marker = plot.TickerFunc(func(lo, hi float64) []plot.Tick { return ticksEvery(max(1, roundStep(hi-lo)), lo, hi) })
	}
	if p.ticks != nil {
		var ticks plot.ConstantTicks
		for _, t := range p.ticks {
			ticks = append(ticks, plot.Tick{Value: t.at, Label: text.Snip(display.Plain(t.label), 12, "...")})
		}
		g.X.Tick.Marker = ticks
	}
	g.Draw(area)
	_, err := canvas.WriteTo(w)
	return err
}

// paleLine is for the error bars of a curve, which are many and must not hide it.
func (s series) paleLine() draw.LineStyle {
	r, g, b, _ := s.glyph().RGBA()
	pale := func(c uint32) uint8 { return uint8(255 - (255-c>>8)*2/5) }
	return draw.LineStyle{Color: color.RGBA{pale(r), pale(g), pale(b), 255}, Width: 0.8}
}

func (s series) addBars(g *plot.Plot, style draw.LineStyle) {
	for _, p := range s.points {
		g.Add(&plotter.Line{XYs: plotter.XYs{{X: p.x.lo, Y: p.y.at}, {X: p.x.hi, Y: p.y.at}}, LineStyle: style},
			&plotter.Line{XYs: plotter.XYs{{X: p.x.at, Y: p.y.lo}, {X: p.x.at, Y: p.y.hi}}, LineStyle: style})
	}
}

// addTo draws a series' curve or else its error bars, and then its dots, which it returns.
func (s series) addTo(g *plot.Plot, joined bool) (*plotter.Scatter, error) {
	style := s.glyph()
	line := draw.LineStyle{Color: style.Color, Width: 1.2}
	var centres plotter.XYs
	for _, p := range s.points {
		centres = append(centres, plotter.XY{X: p.x.at, Y: p.y.at})
	}
	if joined {
		g.Add(&plotter.Line{XYs: slices.Clone(centres), LineStyle: line})
		style.Radius = 2.5
	} else {
		s.addBars(g, line)
	}
	dots, err := plotter.NewScatter(centres)
	if err != nil {
		return nil, err
	}
	dots.GlyphStyle = style
	g.Add(dots)
	return dots, nil
}

// pad leaves room around the data, within the bounds of what the axis measures.
func pad(axis *plot.Axis, least, most float64) {
	room := 0.12 * (axis.Max - axis.Min)
	if room == 0 {
		room = 0.2 * math.Abs(axis.Max)
	}
	if room == 0 {
		room = 10
	}
	axis.Min, axis.Max = max(axis.Min-room, least), min(axis.Max+room, most)
}

// roundStep returns the multiple of 1, 2 or 5 that divides a range into about five parts.
func roundStep(extent float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(extent/6)))
	for _, m := range []float64{1, 2, 5} {
		if extent/(m*unit) <= 6 {
			return m * unit
		}
	}
	return 10 * unit
}

// roundTicks replaces the library's ticks, which often leave out zero.
func roundTicks(lo, hi float64) []plot.Tick { return ticksEvery(roundStep(hi-lo), lo, hi) }

func ticksEvery(step, lo, hi float64) (ticks []plot.Tick) {
	decimals := max(0, int(math.Ceil(-math.Log10(step)-1e-9)))
	for i := range 8 {
		if at := (math.Ceil(lo/step) + float64(i)) * step; at <= hi {
			ticks = append(ticks, plot.Tick{Value: at, Label: strconv.FormatFloat(at, 'f', decimals, 64)})
		}
	}
	return ticks
}
