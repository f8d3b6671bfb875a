package saved

import (
	"github.com/levelcheck/levelcheck/harness/internal/yamlfile"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

var layout = yamlfile.Layout{
	Header:        "# A counterexample from levelcheck. Commit it: every run of the test replays it first.\n",
	FlowStyleKeys: []string{"target", "child", "at", "for", "skipped"},
	BodyKey:       "body",
}

// Encode returns the YAML of file, with the keys in the order of the Go struct fields.
func Encode(file File) ([]byte, error) {
	file.Schedule.Actions = append([]schedule.Action{}, file.Schedule.Actions...) // Encode nil as [], not null.
	return layout.Encode(versionedFile{file, getMinFormat(file.Schedule)})
}
