package argo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"syncd/internal/app"
	"syncd/internal/object"
)

// This file reads what an installation of Argo CD keeps in its own namespace: clusters, logins and settings.

const (
	usualHome = "argocd"
	// authoritiesName is the ConfigMap that has certificate authorities by host.
	authoritiesName = "argocd-tls-certs-cm"
	secretType      = "argocd.argoproj.io/secret-type"
)

// findHome finds Argo CD's namespace, which nothing states. Projects count only there, so it is where they are.
// The usual one comes first, so that a team can't widen its project by declaring another beside its Application.
func (r *resolver) findHome(project string) {
	own := r.pointer.Key.Namespace
	has := func(namespace, name string) bool { return r.tree.Find(app.AppProject.Key(namespace, name)) != nil }
	if own == usualHome || has(usualHome, project) || has(usualHome, defaultProject) || len(r.tree.AllDeclared(app.AppProject, usualHome)) > 0 {
		r.home = usualHome
		return
	}
	r.home = own
	if has(own, project) || len(r.tree.AllDeclared(app.AppProject, own)) > 0 {
		return
	}
	for i, declared := range r.tree.AllDeclared(app.AppProject, "") {
		if i == 0 || declared.Key.Name == project {
			r.home = declared.Key.Namespace
		}
	}
}

type secret struct {
	declared *app.Declaration
	Metadata metadata          `json:"metadata"`
	Data     map[string][]byte `json:"data"`
}

func (s secret) text(key string) string { return string(s.Data[key]) }

// secrets returns those of some types.
func (r *resolver) secrets(types ...string) (found []secret) {
	for _, declared := range r.tree.Secrets(r.home, secretType) {
		s := secret{declared: declared}
		_ = json.Unmarshal(declared.JSON, &s) // it has been checked
		if slices.Contains(types, s.Metadata.Labels[secretType]) {
			found = append(found, s)
		}
	}
	return found
}

// configMap returns the data of one of Argo CD's ConfigMaps, or nil.
func (r *resolver) configMap(name string) map[string]string {
	var c struct{ Data map[string]string }
	declared := r.tree.Find(object.ConfigMap.Key(r.home, name))
	if declared != nil {
		_ = json.Unmarshal(declared.JSON, &c) // it has been checked
	}
	return c.Data
}

// clusters returns those of the cluster Secrets, and the local one unless a Secret stands for it.
// Unknown has the Secrets in which a plan can't read the name or the server.
func (r *resolver) clusters() (clusters []app.Cluster, unknown []object.Key) {
	for _, s := range r.secrets("cluster") {
		if s.declared.Concealed && app.Placeholder.MatchString(s.text("name")+s.text("server")) {
			unknown = append(unknown, s.declared.Key)
			continue
		}
		annotations := s.Metadata.Annotations
		delete(annotations, object.LastAppliedAnnotation) // it repeats the credentials
		clusters = append(clusters, app.Cluster{Name: s.text("name"), Server: s.text("server"), Project: s.text("project"), Labels: s.Metadata.Labels, Annotations: annotations})
	}
	if !slices.ContainsFunc(clusters, func(c app.Cluster) bool { return sameServer(c.Server, app.LocalCluster.Server) }) {
		clusters = append(clusters, app.LocalCluster)
	}
	return clusters, unknown
}

func sameServer(a, b string) bool { return strings.TrimRight(a, "/") == strings.TrimRight(b, "/") }

// destination returns an Application's cluster, and skips the app if that is not the one that syncd drives.
func (r *resolver) destination(d app.Destination) app.Cluster {
	cluster := app.Cluster{Name: d.Name, Server: d.Server}
	if (d.Name == "") == (d.Server == "") {
		r.refuse("spec.destination", "must have a name or a server, and not both; for the local cluster give name: %s", app.LocalCluster.Name)
		return app.LocalCluster
	}
	clusters, _ := r.clusters()
	for _, known := range append(clusters, app.LocalCluster) {
		if d.Name != "" && known.Name == d.Name || d.Server != "" && sameServer(known.Server, d.Server) {
			cluster = known
			break
		}
	}
	ours := r.tree.Destinations()
	if len(ours) == 0 {
		ours = []string{app.LocalCluster.Server}
	}
	isLocal := sameServer(cluster.Server, app.LocalCluster.Server)
	if !slices.ContainsFunc(ours, func(name string) bool {
		return name != "" && (name == cluster.Name || sameServer(name, cluster.Server) || isLocal && name == app.LocalCluster.Name)
	}) {
		r.Rules.Skipped = fmt.Sprintf("it is for the cluster %s; if that is the one that syncd drives, list it in the source's destinations", withoutLogin(cmp.Or(d.Name, d.Server)))
	}
	return cluster
}

// withoutLogin makes a URL fit to be shown.
func withoutLogin(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	at := strings.LastIndex(rest, "@")
	if !isURL || at < 0 {
		return address
	}
	return scheme + "://" + rest[at+1:]
}

// logins returns what the repository and repo-creds Secrets give.
func (r *resolver) logins() (logins []app.RepositoryLogin) {
	for _, s := range r.secrets("repository", "repo-creds") {
		login := app.Login{Username: s.text("username"), Password: s.text("password"), BearerToken: s.text("bearerToken"), SSHKey: s.text("sshPrivateKey")}
		if s.declared.Concealed { // a plan does without a login that it can't read
			login = app.Login{}
		}
		if login.SSHKey != "" {
			login.KnownHosts = r.configMap("argocd-ssh-known-hosts-cm")["ssh_known_hosts"]
		}
		logins = append(logins, app.RepositoryLogin{
			Login: login, URL: app.ArgoURL(s.text("url")), IsPrefix: s.Metadata.Labels[secretType] == "repo-creds", Project: s.text("project"),
		})
	}
	return logins
}

func (r *resolver) loginFor(repoURL, project string) app.Login {
	login := app.LoginFor(r.logins(), repoURL, project)
	login.CA = r.configMap(authoritiesName)[app.HostName(repoURL)]
	return login
}
