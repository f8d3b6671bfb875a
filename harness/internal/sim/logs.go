package sim

import (
	"slices"
	"sync"
)

// logBuffer keeps the last maxLogLines lines that the operators logged.
type logBuffer struct {
	mutex sync.Mutex
	lines []string
}

func (b *logBuffer) addLine(line string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.lines = append(b.lines[max(0, len(b.lines)-maxLogLines+1):], line)
}

func (b *logBuffer) getLines() []string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return slices.Clone(b.lines)
}
