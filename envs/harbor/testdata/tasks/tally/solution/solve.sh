#!/bin/bash
wc -l <"$LIST" >"$OUT"
