package appworld

import "strings"

// wikiTraceScenarios holds the split of Lee, Choi, Baek and Hwang's WikiTrace, in its order, from
// appworld_splits.json in github.com/yukyeongleee/wikitrace at 25a83679 (Apache-2.0).
var wikiTraceScenarios = map[string]string{
	"wikitrace_train": `2a163ab 3c13f5a ccb4494 34d9492 7d7fbf6 6104387 76f2c72 22cc237 60d0b5b afc0fce 29caf6f b0a8eae
		d0b1f43 229360a b7a9ee9 692c77d aa8502b ce359b5`,
	"wikitrace_test_normal": `d194965 d18139b 3d9a636 f861c32 c77c005 986aa4e 8749218 042a9fc 270f1ff b9c5c9a 0d01c76 0de03ea
		ff58e36 9dabbc9 b6d1104 32616b5 325d6ec 6f4b9a5 d6ac34d bde252e 634f342 83a7951 522e5e5 2d9f728
		9ef798c 3b8fb7a 3aa1a22 2c544f9 ffe6d5e 6b6ca61 ccf4b82 9016950 8ce6779 652485c 90adc3f 0a9d82a
		f323bae`,
	"wikitrace_test_challenge": `23d431c 5800354 fa327a6 8f79e35 6d59d90 b6d1f70 f6f2e67 1b2bae9 dc5c5c6 fb05fed 906f2c7 f3a6713
		92fe421 a5b0084 b71318e dcbd34b c8f5f44 a676f2a f6be291 7264edc f99d726 80acbaf 8d42650 988af8e
		82d2e01 ec437da cdaaea5 9ef034e a7179fa 36705ae 143527e 7238049 69ba40f`,
}

// wikiTraceIDs returns the three tasks of each scenario in one of WikiTrace's suites, or nil.
func wikiTraceIDs(suite string) (ids []string) {
	for scenario := range strings.FieldsSeq(wikiTraceScenarios[suite]) {
		ids = append(ids, scenario+"_1", scenario+"_2", scenario+"_3")
	}
	return ids
}
