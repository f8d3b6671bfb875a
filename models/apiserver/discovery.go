package apiserver

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	discoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/internal/kubeversion"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/builtin"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

const aggregatedDiscoveryType = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

// handleDiscovery serves the non-resource paths.
func (c *requestContext) handleDiscovery() (api.Response, error) {
	path, documents := "/"+strings.Trim(c.Path, "/"), c.catalog.getDiscoveryDocuments()
	if body, ok := documents[path+aggregatedDiscoveryType]; ok && strings.Contains(c.Accept, aggregatedDiscoveryType) {
		return api.Response{Code: http.StatusOK, Body: body, Header: http.Header{"Content-Type": {aggregatedDiscoveryType}}}, nil
	}
	switch root, _, _ := strings.Cut(path[1:], "/"); {
	case documents[path] != nil && c.Method == http.MethodGet:
		return api.Response{Code: http.StatusOK, Body: documents[path]}, nil
	case root == "healthz" || root == "livez" || root == "readyz":
		return api.Response{Code: http.StatusOK, Body: []byte("ok"), Header: http.Header{"Content-Type": {"text/plain"}}}, nil
	case strings.HasPrefix(path, openAPIPath):
		return c.handleOpenAPI(strings.TrimPrefix(path, openAPIPath))
	case root == "api" || root == "apis":
		return api.Response{}, errNoRoute
	}
	return api.Response{}, kind.UnsupportedError(path)
}

// buildDiscoveryDocuments returns the discovery response bodies by URL path.
func buildDiscoveryDocuments(kinds []*kind.Kind) map[string][]byte {
	documents := map[string][]byte{
		"/version": jsonvalue.Marshal(getVersionInfo()),
		"/api":     jsonvalue.Marshal(metav1.APIVersions{TypeMeta: metav1.TypeMeta{Kind: "APIVersions"}, Versions: []string{"v1"}}),
	}
	groups := describeGroups(kinds)
	listType := metav1.TypeMeta{Kind: "APIGroupDiscoveryList", APIVersion: discoveryv2.SchemeGroupVersion.String()}
	documents["/api"+aggregatedDiscoveryType] = jsonvalue.Marshal(discoveryv2.APIGroupDiscoveryList{TypeMeta: listType, Items: groups[:1]})
	documents["/apis"+aggregatedDiscoveryType] = jsonvalue.Marshal(discoveryv2.APIGroupDiscoveryList{TypeMeta: listType, Items: groups[1:]})

	list := metav1.APIGroupList{TypeMeta: metav1.TypeMeta{Kind: "APIGroupList", APIVersion: "v1"}}
	for _, g := range groups {
		group := metav1.APIGroup{Name: g.Name}
		for _, v := range g.Versions {
			gv := schema.GroupVersion{Group: g.Name, Version: v.Version}
			group.Versions = append(group.Versions, metav1.GroupVersionForDiscovery{GroupVersion: gv.String(), Version: v.Version})
			documents[strings.TrimSuffix(api.Resource{GroupVersionKind: gv.WithKind("")}.Path("", ""), "/")] = jsonvalue.Marshal(buildResourceList(gv, v.Resources))
		}
		if g.Name != "" {
			group.PreferredVersion = group.Versions[0]
			list.Groups = append(list.Groups, group)
			group.TypeMeta = metav1.TypeMeta{Kind: "APIGroup", APIVersion: "v1"}
			documents["/apis/"+g.Name] = jsonvalue.Marshal(group)
		}
	}
	documents["/apis"] = jsonvalue.Marshal(list)
	return documents
}

func getVersionInfo() version.Info {
	minor := strconv.Itoa(kubeversion.Minor())
	return version.Info{Major: "1", Minor: minor, EmulationMajor: "1", EmulationMinor: minor, GitVersion: "v1." + minor + ".0+levelcheck"}
}

// describeGroups returns the groups in the order of kinds, which begins with the core group.
func describeGroups(kinds []*kind.Kind) (groups []discoveryv2.APIGroupDiscovery) {
	for _, k := range kinds {
		i := slices.IndexFunc(groups, func(g discoveryv2.APIGroupDiscovery) bool { return g.Name == k.Group })
		if i < 0 {
			i, groups = len(groups), append(groups, discoveryv2.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: k.Group}})
		}
		g := &groups[i]
		j, found := slices.BinarySearchFunc(g.Versions, k.Version, func(v discoveryv2.APIVersionDiscovery, name string) int {
			return version.CompareKubeAwareVersionStrings(name, v.Version)
		})
		if !found {
			g.Versions = slices.Insert(g.Versions, j, discoveryv2.APIVersionDiscovery{Version: k.Version, Freshness: discoveryv2.DiscoveryFreshnessCurrent})
		}
		g.Versions[j].Resources = append(g.Versions[j].Resources, describeResource(k))
	}
	return groups
}

func describeResource(k *kind.Kind) discoveryv2.APIResourceDiscovery {
	getResponseKind := func(k *kind.Kind) *metav1.GroupVersionKind {
		return &metav1.GroupVersionKind{Group: k.Group, Version: k.Version, Kind: k.Kind}
	}
	r := discoveryv2.APIResourceDiscovery{
		Resource: k.Plural, SingularResource: k.Singular, ShortNames: k.ShortNames, Categories: k.Categories,
		ResponseKind: getResponseKind(k), Scope: discoveryv2.ScopeCluster,
		Verbs: []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"},
	}
	if k.Namespaced {
		r.Scope = discoveryv2.ScopeNamespace
	}
	add := func(name string, bodyKind *kind.Kind, verbs ...string) {
		r.Subresources = append(r.Subresources, discoveryv2.APISubresourceDiscovery{Subresource: name, ResponseKind: getResponseKind(bodyKind), Verbs: verbs})
	}
	switch {
	case k.GroupResource() == namespaceResource:
		r.Verbs = slices.DeleteFunc(r.Verbs, func(verb string) bool { return verb == "deletecollection" })
	case k.IsReview:
		r.Verbs = []string{"create"}
	}
	for _, name := range slices.Sorted(maps.Keys(k.PostSubresources)) {
		add(name, k.PostSubresources[name], "create")
	}
	if k.Scale != nil {
		add("scale", builtin.Scale, "get", "patch", "update")
	}
	for _, name := range slices.Sorted(maps.Keys(k.ResetFields)) {
		switch name {
		case "finalize":
			add(name, k, "update")
		case "approval", "status":
			add(name, k, "get", "patch", "update")
		}
	}
	return r
}

func buildResourceList(gv schema.GroupVersion, resources []discoveryv2.APIResourceDiscovery) metav1.APIResourceList {
	list := metav1.APIResourceList{TypeMeta: metav1.TypeMeta{Kind: "APIResourceList", APIVersion: "v1"}, GroupVersion: gv.String()}
	for _, r := range resources {
		namespaced := r.Scope == discoveryv2.ScopeNamespace
		list.APIResources = append(list.APIResources, metav1.APIResource{
			Name: r.Resource, SingularName: r.SingularResource, Namespaced: namespaced, Kind: r.ResponseKind.Kind,
			Verbs: r.Verbs, ShortNames: r.ShortNames, Categories: r.Categories,
		})
		for _, s := range r.Subresources {
			sub := metav1.APIResource{Name: r.Resource + "/" + s.Subresource, Namespaced: namespaced, Kind: s.ResponseKind.Kind, Verbs: s.Verbs}
			if s.ResponseKind.Group != gv.Group {
				sub.Group, sub.Version = s.ResponseKind.Group, s.ResponseKind.Version
			}
			list.APIResources = append(list.APIResources, sub)
		}
	}
	slices.SortFunc(list.APIResources, func(a, b metav1.APIResource) int { return cmp.Compare(a.Name, b.Name) })
	return list
}
