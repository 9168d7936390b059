package bridge

// equivalent maps the digest of a built-in script or image recipe to that of a released one, which it then
// goes by. Installed images stay in use that way, and runs can be resumed. List a change here only if it leaves
// every episode that the release graded as it was. Any further change has a digest of its own again.
var equivalent = map[string]string{
	// AppWorld's script starts sooner, and goes on after code that used to end the episode in an error.
	"6b678a80eeabb845": "0ba6e6c6035bc1dd",
	// AppWorld's recipe has another version of psutil, which is never imported.
	"5dbd4e055fc9f826": "b4240e35cce137e2",
}
