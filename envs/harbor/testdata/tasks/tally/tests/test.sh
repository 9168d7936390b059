#!/bin/bash
# The agent is nobody, and the verifier is the image's own user.
reward=0
[ "$(cat count.txt)" = "$WANT" ] && [ "$(stat -c %U count.txt)" = nobody ] && [ "$(id -u)" = 0 ] && reward=1
echo "{\"reward\": $reward, \"lines\": 3}" >/logs/verifier/reward.json
echo 0.5 >/logs/verifier/reward.txt
