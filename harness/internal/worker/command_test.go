package worker

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBuildArgumentsForwardsOnlyRelevantFlags(t *testing.T) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	for _, name := range []string{"test.v", "test.short", "update"} {
		flags.Bool(name, false, "")
	}
	for _, name := range []string{"test.run", "test.count", "test.timeout", "test.coverprofile", "test.gocoverdir", "ginkgo.focus", "kubeconfig", "color"} {
		flags.String(name, "", "")
	}
	parentArguments := "-test.v -test.run Other -test.count=3 -test.timeout 1m -test.short -test.coverprofile=c.out -test.gocoverdir=dir " +
		"--ginkgo.focus x -kubeconfig real -color red -update -color=-blue plain -word"
	assert.Equal(t, strings.Fields(`-test.run=^TestA$/^b\.c\(1\)$ -test.paniconexit0 -test.short=true -test.gocoverdir=dir -color=red -update=true -color=-blue -- plain -word`),
		buildArguments("TestA/b.c(1)", flags, strings.Fields(parentArguments)))
}

func TestOutputBufferIsBounded(t *testing.T) {
	var output outputBuffer
	for range 40 {
		_, _ = output.Write([]byte(strings.Repeat("line\n", 1<<17)))
	}
	_, _ = output.Write([]byte("last line\n"))
	assert.LessOrEqual(t, len(output.String()), 2*maxOutputBytes)
	assert.Equal(t, []string{"line", "last line"}, listLastLines(output.String(), 2))
}
