#!/bin/bash
if cmp -s words.txt /tests/want.txt && [ "$(id -u)" = 65534 ]; then echo 1; else echo 0; fi >/logs/verifier/reward.txt
