build: git-server
command: [mcp-server-git, --repository, /repo]
setup: |
  git init -q -b main /repo
  cd /repo
  echo first > notes.txt
  git add notes.txt
  git commit -q -m "Add the notes"
instructions: The repository is at /repo.
tasks:
  - id: branch
    instruction: Start a branch named draft, and switch to it.
    conditions:
      - A branch named draft was created and checked out.
