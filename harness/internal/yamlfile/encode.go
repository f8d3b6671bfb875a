// Package yamlfile writes the YAML files that users commit.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Layout is the appearance of one type of file.
type Layout struct {
	// Header is the comment at the start of the file.
	Header string
	// FlowStyleKeys lists the keys whose values are written on one line, except inside the value of BodyKey.
	FlowStyleKeys []string
	BodyKey       string
}

// Encode returns the YAML of value's JSON form, with the keys in the same order.
func (l Layout) Encode(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	text := bytes.NewBufferString(l.Header)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err = errors.Join(encoder.Encode(l.decodeNode(decoder, false)), encoder.Close())
	return text.Bytes(), err
}

// decodeNode converts the next value of decoder, whose input must be valid JSON. isInBody is true inside the
// value of l.BodyKey.
func (l Layout) decodeNode(decoder *json.Decoder, isInBody bool) *yaml.Node {
	token, _ := decoder.Token()
	switch token := token.(type) {
	case string:
		return newStringNode(token)
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case json.Delim:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for decoder.More() {
			key := ""
			if token == '{' {
				name := l.decodeNode(decoder, isInBody)
				node.Content, key = append(node.Content, name), name.Value
			}
			value := l.decodeNode(decoder, isInBody || key != "" && key == l.BodyKey)
			if !isInBody && slices.Contains(l.FlowStyleKeys, key) {
				value.Style = yaml.FlowStyle
			}
			node.Content = append(node.Content, value)
		}
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		_, _ = decoder.Token()
		return node
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}
}

var (
	plainScalarPattern = regexp.MustCompile(`^[A-Za-z][\w./-]*$`)
	// reservedWords are booleans or null in YAML 1.1, which Kubernetes uses.
	reservedWords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
)

func newStringNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Style: yaml.DoubleQuotedStyle}
	if plainScalarPattern.MatchString(text) && !slices.Contains(reservedWords, strings.ToLower(text)) {
		node.Style = 0
	}
	return node
}
