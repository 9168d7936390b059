#!/bin/bash
if grep -qx hello greeting.txt; then echo 1; else echo 0; fi >/logs/verifier/reward.txt
