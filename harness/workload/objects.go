package workload

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/levelcheck/levelcheck/harness/schedule"
)

// Objects is like [FromSamples], but takes the values from generator: an edit replaces the content of an object with
// another generated value, and keeps its name. Objects without a name are named a, b and c.
func Objects[T client.Object](scheme *runtime.Scheme, generator *rapid.Generator[T], o Options) Generator {
	user := For(scheme)
	draw := func(t *rapid.T) (schedule.Target, jsonObject) {
		return splitObject(user.toUnstructured(generator.Draw(t, "object")))
	}
	return newGenerator(o, func(b *sequenceBuilder) {
		var objects []*trackedObject
		for i := range drawObjectCount(b.t) {
			target, body := draw(b.t)
			if target.Name == "" {
				target.Name = string(rune('a' + i))
			}
			if !slices.ContainsFunc(objects, func(other *trackedObject) bool { return other.target == target }) {
				objects = append(objects, &trackedObject{target: target, source: &generatorSource{target, body, draw, o.Keep}})
			}
		}
		b.generateRandomSequence(objects)
	})
}

// generatorSource is a versionSource that draws versions from the caller's generator.
type generatorSource struct {
	target    schedule.Target
	body      jsonObject
	draw      func(*rapid.T) (schedule.Target, jsonObject)
	keptPaths []string
}

// drawBody draws until it gets an object of the target's kind, since a generator may produce several kinds.
func (s *generatorSource) drawBody(t *rapid.T) jsonObject {
	for range maxAttempts {
		if target, body := s.draw(t); target.Kind == s.target.Kind && target.APIVersion == s.target.APIVersion {
			return body
		}
	}
	return s.body
}

func (s *generatorSource) drawInitial(t *rapid.T, unmodified bool) objectVersion {
	if unmodified {
		return objectVersion{body: s.body}
	}
	return objectVersion{body: s.drawBody(t)}
}

func (s *generatorSource) drawNext(t *rapid.T, from objectVersion, _ resizeDirection) objectVersion {
	var body any = s.drawBody(t)
	for _, path := range s.keptPaths {
		body = restoreField(body, from.body, strings.Split(strings.TrimPrefix(path, "."), "."))
	}
	return objectVersion{body: body.(jsonObject)}
}

func (*generatorSource) isValidUpdate(_, _ objectVersion) bool { return true }

// restoreField returns updated with the field at the path names set to its value in old.
func restoreField(updated, old any, names []string) any {
	if len(names) == 0 {
		return old
	}
	if items, ok := updated.([]any); ok {
		oldItems, _ := old.([]any)
		items = slices.Clone(items)
		for i := range min(len(items), len(oldItems)) {
			items[i] = restoreField(items[i], oldItems[i], names)
		}
		return items
	}
	object, _ := old.(jsonObject)
	return updateAtPath(updated, fieldPath{names[0]}, func(value any) any { return restoreField(value, object[names[0]], names[1:]) })
}
