package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/models/outside"
)

// Bucket is the kind of the external resource that some mutants manage.
const Bucket = "Bucket"

// bucketClient is a client of a cloud API that holds one bucket per Widget, named after the Widget.
type bucketClient struct{ *outside.Client }

func newBucketClient(mgr ctrl.Manager) (bucketClient, error) {
	cloud, err := outside.Connect(mgr.GetConfig(), Bucket)
	return bucketClient{cloud}, err
}

func formatBucketID(key client.ObjectKey) string { return key.Namespace + "." + key.Name }

func (b bucketClient) ensureBucket(ctx context.Context, w *v1.Widget) error {
	_, err := b.Create(ctx, outside.Resource{ID: formatBucketID(client.ObjectKeyFromObject(w))})
	return client.IgnoreAlreadyExists(err)
}

func (b bucketClient) deleteBucket(ctx context.Context, w *v1.Widget) error {
	return client.IgnoreNotFound(b.Delete(ctx, formatBucketID(client.ObjectKeyFromObject(w))))
}
