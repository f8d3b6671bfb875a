package kubeconfig

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
)

func TestOnlyFilesOfRealClustersCount(t *testing.T) {
	text := func(server string) []byte {
		return []byte("clusters: [{name: a, cluster: {server: '" + server + "'}}]")
	}
	load := func(server string) error {
		path := filepath.Join(t.TempDir(), "config")
		require.NoError(t, os.WriteFile(path, text(server), 0o600))
		_, err := clientcmd.LoadFromFile(path)
		return err
	}
	const other = "https://cluster.example"
	firstLoad.Store(nil)

	t.Setenv(RejectVariable, "1")
	require.ErrorContains(t, load(other), "names a real cluster")
	require.NoError(t, load(UnreachableServerURL))
	fromSecret, err := clientcmd.Load(text(other))
	require.NoError(t, err)
	assert.Equal(t, other, fromSecret.Clusters["a"].Server)
	_, loaded := GetFirstLoad()
	assert.False(t, loaded)

	t.Setenv(RejectVariable, "")
	require.NoError(t, load(other))
	source, _ := GetFirstLoad()
	assert.Contains(t, source, "kubeconfig_test.go")
}
