package decide

import (
	"regexp"
	"strings"
	"time"

	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
)

// Class is one of a pool's machine classes.
type Class struct {
	worker.MachineClass
	// hasSuccessor means that the same machine deployment has a newer class, as during a rolling update.
	hasSuccessor bool
}

// linkTo returns the first link in the class that leads to this pool, or nil if the class holds no stub of it.
func (c *Class) linkTo(cluster, pool string) *bootlink.Link {
	for i, link := range c.Links {
		if link.Cluster == cluster && link.Pool == pool {
			return &c.Links[i]
		}
	}
	return nil
}

// usualClassName matches POOL-zZONE-HASH, which most providers put after the namespace.
var usualClassName = regexp.MustCompile(`^(.+)-z[0-9]+-[^-]+$`)

// SetClasses gives each pool its machine classes. The state must have the stored pools.
//
// The name of a class tells its pool, because several pools may have the same userData. A class with a name of an
// unknown form belongs to the only pool that has its userData, or to none.
func (s *State) SetClasses(classes []worker.MachineClass) {
	byName := s.poolsByName()
	byContent := map[string][]*Pool{}
	for _, pool := range s.Pools {
		pool.Classes = nil
		for key := range pool.contentKeys() {
			byContent[key] = append(byContent[key], pool)
		}
	}
	newest := map[string]time.Time{}
	for _, class := range classes {
		if class.Created.After(newest[deploymentOf(class)]) {
			newest[deploymentOf(class)] = class.Created
		}
	}
	for _, class := range classes {
		pool, named := poolByClassName(s.Worker.Namespace, class.Name, byName)
		if !named {
			pool = poolByClassContent(s.Worker.Namespace, class, byName, byContent)
		}
		if pool != nil {
			hasSuccessor := named && class.Created.Before(newest[deploymentOf(class)])
			pool.Classes = append(pool.Classes, &Class{MachineClass: class, hasSuccessor: hasSuccessor})
		}
	}
}

// poolHash matches the hash in a class's name. It comes last, except that Azure puts the zone after it.
var poolHash = regexp.MustCompile(`-[^-]+(-z[0-9]+)?$`)

// deploymentOf returns the name of a class without the pool hash.
func deploymentOf(class worker.MachineClass) string {
	return poolHash.ReplaceAllString(class.Name, "$1")
}

// poolByClassName returns false if the name tells nothing, and a nil pool if it names one that the Worker lacks.
func poolByClassName(namespace, className string, pools map[string]*Pool) (pool *Pool, named bool) {
	rest, found := strings.CutPrefix(className, namespace+"-")
	if !found {
		return nil, false
	}
	if match := usualClassName.FindStringSubmatch(rest); match != nil {
		return pools[match[1]], true
	}
	// Other providers put a zone's name or only the hash after the pool. The longest name that fits is the pool's.
	for end := len(rest) - 1; end > 0; end-- {
		if rest[end] == '-' && pools[rest[:end]] != nil {
			return pools[rest[:end]], true
		}
	}
	return nil, false
}

func poolByClassContent(
	cluster string, class worker.MachineClass, byName map[string]*Pool, byContent map[string][]*Pool,
) *Pool {
	holders := byContent[secretpack.Key(class.Digest)]
	switch {
	case class.DeliveredFor != "":
		return byName[class.DeliveredFor]
	case len(holders) == 1:
		return holders[0]
	case len(holders) == 0 && len(class.Links) > 0 && class.Links[0].Cluster == cluster:
		return byName[class.Links[0].Pool]
	default:
		return nil
	}
}

// contentKeys returns the secretpack.Key of the pool's source, of its current revision, and of what the Worker has.
func (p *Pool) contentKeys() map[string]bool {
	keys := map[string]bool{}
	for _, text := range []string{p.Stored.GetSource().GetDigest(), p.Stored.GetDigest()} {
		if parsed, err := digest.Parse(text); err == nil {
			keys[secretpack.Key(parsed)] = true
		}
	}
	if p.HasOwnRef() {
		keys[p.Ref.Key] = true
	}
	if len(p.UserData) > 0 {
		keys[secretpack.Key(digest.Of(p.UserData))] = true
	}
	return keys
}
