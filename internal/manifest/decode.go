package manifest

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// DecodeDocuments returns the JSON form of each non-empty document in a YAML or JSON stream.
// Scalars have the types that kubectl gives them. Errors never quote a value, which may be a secret.
func DecodeDocuments(data []byte) (documents [][]byte, err error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		return nil, errors.New("invalid text encoding; save the file as UTF-8")
	}
	if documents, ok := splitJSONStream(text); ok {
		return documents, nil
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, describeSyntaxError(text, err)
		}
		if err := normalizeNode(&node); err != nil {
			return nil, err
		}
		var value any
		decodeErr := node.Decode(&value)
		document, err := json.Marshal(value)
		if decodeErr != nil || err != nil { // Both errors can quote values.
			return nil, fmt.Errorf("the document at line %d has no JSON form; check its tags, aliases, merge keys, .inf and .nan", node.Line)
		}
		if value != nil {
			documents = append(documents, document)
		}
	}
}

// splitJSONStream returns the non-null values in text, and reports whether all of text is valid JSON.
func splitJSONStream(text []byte) (documents [][]byte, ok bool) {
	for decoder := jsontext.NewDecoder(bytes.NewReader(text)); ; {
		value, err := decoder.ReadValue()
		if err != nil {
			return documents, errors.Is(err, io.EOF)
		}
		if value.Kind() != 'n' {
			documents = append(documents, value.Clone())
		}
	}
}

// unknownAnchorPattern matches the only syntax error of the YAML parser that quotes its input.
var unknownAnchorPattern = regexp.MustCompile(`unknown anchor '(.*)' referenced`)

func describeSyntaxError(text []byte, err error) error {
	match := unknownAnchorPattern.FindStringSubmatch(err.Error())
	if match == nil && bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")) {
		return errors.New("invalid YAML or JSON: the file starts with a Markdown code fence; remove the ``` lines")
	} else if match == nil {
		return fmt.Errorf("invalid YAML or JSON: %w", err)
	}
	before, _, _ := bytes.Cut(text, []byte("*"+match[1]))
	return fmt.Errorf("line %d: a value that starts with * is an alias, and no anchor defines it; quote the value", bytes.Count(before, []byte("\n"))+1)
}

var (
	standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!binary", "!!timestamp", "!!map", "!!seq", "!!merge"}
	// These are booleans in YAML 1.1, which kubectl reads, and strings for the YAML 1.2 parser used here.
	trueWords  = []string{"y", "Y", "yes", "Yes", "YES", "on", "On", "ON"}
	falseWords = []string{"n", "N", "no", "No", "NO", "off", "Off", "OFF"}
)

// normalizeNode retags node and its descendants so that they decode to JSON types. It rejects
// constructs that would silently drop data.
func normalizeNode(node *yaml.Node) error {
	isTrue := slices.Contains(trueWords, node.Value)
	switch {
	case node.Style&yaml.TaggedStyle != 0 && !slices.Contains(standardTags, node.Tag):
		return fmt.Errorf("line %d: a value that starts with ! is a tag; quote the value", node.Line)
	case node.Anchor != "" && node.Tag == "!!null" && node.Value == "":
		return fmt.Errorf("line %d: a value that starts with & is an anchor; quote the value", node.Line)
	case node.Tag == "!!timestamp":
		node.Tag = "!!str"
	case node.Kind == yaml.ScalarNode && node.Style == 0 && (isTrue || slices.Contains(falseWords, node.Value)):
		node.Tag, node.Value = "!!bool", strconv.FormatBool(isTrue)
	}
	lineByKey := map[string]int{}
	for i, child := range node.Content {
		if err := normalizeNode(child); err != nil {
			return err
		}
		switch {
		case node.Kind != yaml.MappingNode || i%2 == 1 || child.Kind == yaml.AliasNode || child.Tag == "!!merge":
		case child.Kind != yaml.ScalarNode:
			return fmt.Errorf("line %d: a key is a map or a list; quote a value that starts with { or [", child.Line)
		case lineByKey[child.Value] > 0:
			return fmt.Errorf("line %d: key %q is already defined at line %d; remove one, or separate two documents with ---", child.Line, child.Value, lineByKey[child.Value])
		default:
			child.Tag, lineByKey[child.Value] = "!!str", child.Line
		}
	}
	return nil
}
