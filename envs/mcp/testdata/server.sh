#!/bin/bash
# A small MCP server whose tools misbehave by name. With the argument "endless", so does its list of them.
# With "old", it exits at a method that it does not know.
names=(count cat echo read a.b a_b refuse fail picture structured silent crash flood chatter)
count=0
reply() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
say() { reply "\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}"; }
while read -r line; do
  [[ $line =~ \"id\":([0-9]+) ]] || continue
  id=${BASH_REMATCH[1]}
  case $line in
    *'"initialize"'*)
      reply '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"toy","version":"1"},"instructions":"Count {{.things}}."}' ;;
    *'"tools/list"'*)
      if [ "$1" = endless ]; then
        reply "\"result\":{\"tools\":[],\"nextCursor\":\"$id\",\"padding\":\"$(printf %0500000d 0)\"}"
        continue
      fi
      tools=$(printf '{"name":"%s","inputSchema":{"type":"object"}},' "${names[@]}")
      reply "\"result\":{\"tools\":[${tools%,}]}" ;;
    *'"then":"save"'*) touch saved; say saved ;;
    *'"name":"count"'*) say $((++count)) ;;
    *'"name":"cat"'*) say "$(cat ./*.txt | tr '\n' ' ')$GREETING" ;;
    *'"name":"echo"'*) [[ $line =~ \"n\":([0-9]+) ]]; say "${BASH_REMATCH[1]}" ;;
    *'"name":"read"'*) say "the server's read" ;;
    *'"name":"a.b"'*) say dotted ;;
    *'"name":"a_b"'*) say plain ;;
    *'"name":"refuse"'*) reply '"error":{"code":-32602,"message":"bad arguments"}' ;;
    *'"name":"fail"'*) reply '"result":{"isError":true,"content":[{"type":"text","text":"no"}]}' ;;
    *'"name":"picture"'*gif*) reply '"result":{"content":[{"type":"text","text":"two"},{"type":"image","mimeType":"image/png","data":"R0lGODlh"},{"type":"resource","resource":{"uri":"file:///a","blob":"R0lGODlh"}}]}' ;;
    *'"name":"picture"'*) reply '"result":{"content":[{"type":"image","mimeType":"image/png","data":"AAAA"}]}' ;;
    *'"name":"structured"'*) reply '"result":{"content":[],"structuredContent":{"n":1}}' ;;
    *'"name":"silent"'*) ;;
    *'"name":"crash"'*) echo "last words" >&2; exit 3 ;;
    *'"name":"flood"'*) printf '{"a":"'; tr '\0' x </dev/zero ;;
    *'"name":"chatter"'*) yes "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/message\",\"params\":{\"level\":\"info\",\"data\":\"$(printf %050000d 0)\"}}" ;;
    *) [ "$1" != old ] || exit 1; reply '"error":{"code":-32601,"message":"no such method"}' ;;
  esac
done
