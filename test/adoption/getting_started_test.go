package adoption_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	gettingStarted = "docs/getting-started.md"
	kubebuilder    = "sigs.k8s.io/kubebuilder/v4@v4.16.0"
)

// codeBlock is a fenced code block of a Markdown page.
type codeBlock struct{ language, text string }

var fencedBlockPattern = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")

func parseBlocks(t *testing.T, page string) (blocks []codeBlock) {
	t.Helper()
	for _, match := range fencedBlockPattern.FindAllStringSubmatch(readFile(t, checkout, page), -1) {
		blocks = append(blocks, codeBlock{match[1], match[2]})
	}
	return blocks
}

func (b codeBlock) isInstallCommand() bool {
	return b.language == "sh" && strings.Contains(b.text, "-replace")
}

func (b codeBlock) getCommand() []string {
	return []string{"sh", "-ec", strings.ReplaceAll(b.text, "/path/to/levelcheck", `"$0"`), checkout}
}

// applyPatch applies changes that each begin with "--- path".
func (p *project) applyPatch(diff string) {
	p.t.Helper()
	for _, change := range strings.Split("\n"+diff, "\n--- ")[1:] {
		path, lines, _ := strings.Cut(change, "\n")
		var before, after []string
		for line := range strings.SplitSeq(strings.TrimSuffix(lines, "\n"), "\n") {
			if line[0] != '+' {
				before = append(before, line[1:])
			}
			if line[0] != '-' {
				after = append(after, line[1:])
			}
		}
		text, old := readFile(p.t, p.dir, path), strings.Join(before, "\n")
		require.Equal(p.t, 1, strings.Count(text, old), "%s in %s", old, path)
		p.writeFile(path, strings.Replace(text, old, strings.Join(after, "\n"), 1))
	}
}

var volatileTextPattern = regexp.MustCompile(`[\d.]+(m?s\b)?|\s`)

// TestGettingStarted follows the getting-started page in a new project. A text block is the expected output of the
// preceding command.
func TestGettingStarted(t *testing.T) {
	skipUnlessSlowTestsEnabled(t)
	p, tools := newProject(t), t.TempDir()
	p.env = append(p.env, "GOBIN="+tools, "PATH="+tools+string(os.PathListSeparator)+os.Getenv("PATH"))
	p.runCommand("go", "install", kubebuilder)

	var output string
	var passed []bool
	for _, b := range parseBlocks(t, gettingStarted) {
		switch first, _, _ := strings.Cut(b.text, "\n"); {
		case b.language == "go":
			p.writeFile(strings.TrimPrefix(first, "// "), b.text)
		case b.language == "diff":
			p.applyPatch(b.text)
		case b.language == "text":
			assert.Contains(t, volatileTextPattern.ReplaceAllString(output, ""), volatileTextPattern.ReplaceAllString(first, ""), output)
		case b.isInstallCommand():
			p.assertKubernetesVersionsUnchanged(func() { p.runCommand(b.getCommand()...) })
			p.alignDependencyVersions(newest)
		case strings.HasPrefix(first, "go test"):
			var err error
			output, err = p.tryCommand(b.getCommand()...)
			passed = append(passed, err == nil)
			t.Log(output)
		default:
			p.runCommand(b.getCommand()...)
		}
	}
	assert.Equal(t, []bool{false, true}, passed, "the page shows a failure, and then a success")
	assert.Contains(t, p.runCommand("go", "test", "./internal/controller", "-list", "Test"), "TestControllers", "the Ginkgo suite still exists")
}
