// Package stats answers whether a memory helped.
//
// [Load] reads run folders and CSV files, and [Analyze] gives one [Row] for each arm: the statistics
// of the DAEDALUS and WikiTrace papers, the paired difference from the baseline, and a verdict.
// [Paired] compares any two sets of per-task results. docs/reference/statistics.md defines every figure.
//
// Rates are fractions. A figure that the data cannot give is nil, never NaN, and Row.Undefined says why.
//
// # CSV files
//
// A CSV lets an outside method join a comparison. It has one row for each graded episode:
//
//	benchmark,suite,method,trial,sample_id,outcome,value
//	tau2,test,my-method,0,17,1,1
//
// "outcome" is 0 or 1. "value" is the score from 0 to 1, and defaults to the outcome. "model" is a further
// optional column. Without it, the rows join the run folders' comparison on the same env and suite, if there
// is exactly one and it has no arm of the same name. Tasks are paired by id, so use the run's suite name and
// ids. WikiTrace's labels, such as tau3, "kinj" and 00I-inject, become agentrt's names. AppWorld's ids give
// their scenarios.
//
// Columns may come in any order and letter case, separated by commas, semicolons, tabs or bars, in UTF-8 or
// in UTF-16 with a byte-order mark. Blank rows, titles above the header and decimal commas are accepted. A
// duplicate row is an error that names both lines. The limits are 256 MiB a file and 2,000 arms.
//
// --csv DIR writes samples.csv in this layout, and gain_regression_suite.csv, gain_regression_benchmark.csv
// and gain_regression_average.csv in percent, where the baseline's reruns are the method "floor" and an
// undefined figure is empty. With several models, each file starts with a "model" column. A cell that a
// spreadsheet would run as a formula gets an apostrophe. NOTICE.txt holds the flags and any licence warning.
//
// # Several run folders
//
// Trials of one arm in several run folders are joined. If two folders hold the same trial, the later one's
// arm is kept apart, with the folder's name in its label.
//
// A preset's published figures are shown in a table of their own, only for the model and suite they were
// measured on. An average appears only when all of its suites were run, and a run on a sample of the tasks is
// marked.
package stats
