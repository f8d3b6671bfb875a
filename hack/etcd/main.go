// Command etcd builds a recent etcd for tests. Distributions ship 3.4, which rejects the watch progress requests
// that streaming lists need.
package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() { etcdmain.Main(os.Args) }
