package apiserver

import (
	"slices"

	"github.com/levelcheck/levelcheck/internal/hookpath"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/webhook"
)

// convertObject converts o between two API versions of a kind. It does not modify o.
func (c *requestContext) convertObject(o kind.Object, from, to *kind.Kind) (kind.Object, error) {
	if from == to {
		return o, nil
	}
	if err := to.Strategy.Compile(); err != nil {
		return kind.Object{}, err
	}
	if to.Convert != nil {
		return to.Convert(o)
	}
	path := to.ConversionPath
	if path == "" && slices.Contains(c.options.Convert, to.GroupKind()) {
		path = hookpath.DefaultConversion
	}
	if path != "" && c.webhooks != nil && from.Version != to.Version {
		return webhook.Convert(c.webhooks, path, o, to)
	}
	o = o.ShallowCopy()
	o.Content["apiVersion"], o.NeedsNormalization = to.APIVersion, true
	return o, nil
}

// convertAndPrune converts o to or from the storage version, which also prunes unknown fields.
func (c *requestContext) convertAndPrune(o kind.Object, from, to *kind.Kind) (kind.Object, error) {
	o, err := c.convertObject(o, from, to)
	if err != nil || from == to {
		return o, err
	}
	return to.Strategy.Prune(o)
}
