package logs

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

func isZip(s source) bool {
	var start [4]byte
	_, err := s.ReadAt(start[:], 0)
	return err == nil && string(start[:]) == "PK\x03\x04"
}

var errNoSamples = errors.New("it has no samples of an Inspect log")

// inspectArchive reads an .eval file, which is a zip archive with a file for each sample.
func (f *Found) inspectArchive(s source) error {
	size, err := s.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(s, size)
	if err != nil {
		return fmt.Errorf("it is a damaged archive: %w", err)
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor(zstd.WithDecoderMaxWindow(128<<20)))
	read := func(file *zip.File) (gjson.Result, error) {
		if file.UncompressedSize64 > maxItem { // the zip reader holds a file to this size
			return gjson.Result{}, errTooLarge
		}
		r, err := file.Open()
		if err != nil {
			return gjson.Result{}, err
		}
		defer r.Close()
		data, err := io.ReadAll(input.LimitJSON(input.FiniteJSON(r)))
		if err != nil {
			return gjson.Result{}, err
		}
		return parse(data)
	}
	task, err := "", errNoSamples
	for _, file := range archive.File {
		if file.Name == "_journal/start.json" || file.Name == "header.json" {
			header, _ := read(file) // the samples can do without it
			task = cmp.Or(header.Get("eval.task").Str, task)
		}
	}
	for _, file := range archive.File {
		if strings.HasPrefix(file.Name, "samples/") && strings.HasSuffix(file.Name, ".json") && f.failure == nil {
			place := s.path + ", " + file.Name
			sample, failure := read(file)
			if err = nil; failure == nil {
				failure = f.inspectSample(sample, place, s.path+":"+sample.Get("id").String(), task)
			}
			f.problem(place, failure)
		}
	}
	return err
}

func (f *Found) inspectLog(it item) error {
	samples, task := it.Get("samples").Array(), it.Get("eval.task").Str
	for i, sample := range samples {
		place := fmt.Sprintf("%s, sample %d", it.place(), i+1)
		f.problem(place, f.inspectSample(sample, place, it.name()+":"+sample.Get("id").String(), task))
	}
	if len(samples) == 0 {
		return errNoSamples
	}
	return nil
}

// inspectSample reads a conversation and its score. The target and the metadata, which often holds the
// answer, are never read.
func (f *Found) inspectSample(sample gjson.Result, place, name, task string) error {
	top := sample.Map()
	if top["error"].IsObject() {
		return fmt.Errorf("it ended with an error, which says nothing of the agent: %.200q", top["error"].Get("message").Str)
	}
	messages, err := readMessages(top["messages"].Array())
	if err != nil {
		return err
	}
	attachments := top["attachments"].Map()
	for i, m := range messages {
		if key, ok := strings.CutPrefix(m.Text, "attachment://"); ok && attachments[key].Exists() {
			messages[i].Text = attachments[key].Str
		}
	}
	id := top["id"].String()
	r := Record{Place: place, Names: []string{name, id}}
	if r.Task = strings.TrimPrefix(task+"/"+id, "/"); top["limit"].IsObject() {
		r.EndedBy = envs.EndedBySteps
	}
	r.SetMessages(messages)
	r.Tools = wire.Tools(top["events"].Get(`#(event=="model").tools`))
	verdicts := map[string]bool{}
	top["scores"].ForEach(func(scorer, score gjson.Result) bool {
		value := score.Get("value")
		if word, ok := map[string]string{"C": "1", "P": "0.5", "I": "0", "N": "0"}[value.Str]; ok {
			value = gjson.Parse(word)
		}
		success, err := succeeded(value.String())
		verdicts[fmt.Sprint(success, err)] = true
		r.outcome = outcome{Result: value, key: "score of " + scorer.Str, byModel: r.outcome.byModel || strings.Contains(scorer.Str, "model_graded")}
		return true
	})
	if len(verdicts) > 1 {
		r.outcome.Result = gjson.Parse(`"its scorers disagree"`)
	}
	return f.Add(r, "")
}
