package kubeversion

import (
	"fmt"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMinorMatchesTheAPIModule(t *testing.T) {
	info, _ := debug.ReadBuildInfo()
	i := slices.IndexFunc(info.Deps, func(m *debug.Module) bool { return m.Path == "k8s.io/api" })
	require.GreaterOrEqual(t, i, 0)
	assert.Regexp(t, fmt.Sprintf(`^v0\.%d\.`, Minor()), info.Deps[i].Version)
}

func TestOverrideLastsUntilRestore(t *testing.T) {
	restore := Override(34)
	assert.True(t, AtLeast(34))
	assert.False(t, AtLeast(35))
	restore()
	assert.True(t, AtLeast(36))
}
