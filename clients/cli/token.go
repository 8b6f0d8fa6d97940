package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/program"
	"github.com/bootstore/bootstore/internal/roles"
)

func (l Local) token() *cobra.Command {
	return group("token", "Create, list and revoke API tokens", l.createToken(), l.listTokens(), l.revokeToken())
}

func (l Local) createToken() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Print a new token for a cluster, or without -c for all",
		Args:  argsBetween(1, 1),
	}
	roleName := cmd.Flags().String("role", "read", "view, read, write or admin")
	program.SetChoices(cmd.Flags(), "role", roles.Names()...)
	ttl := cmd.Flags().Duration("ttl", 0, "end the token after this time (default never)")
	return l.command(cmd, optionalCluster, func(s *session) error {
		role, isRole := roles.Named(strings.ToLower(*roleName))
		if !isRole {
			return fmt.Errorf("--role is %q, not view, read, write or admin", *roleName)
		}
		request := &bootstorev1.CreateTokenRequest{Name: s.args[0], Role: role, Cluster: s.cluster}
		if cmd.Flags().Changed("ttl") {
			// A script's "--ttl 0" must not give a token that lasts for ever.
			if *ttl <= 0 {
				return errors.New("--ttl must be more than 0: for a token that never ends, leave it out")
			}
			request.Ttl = durationpb.New(*ttl)
		}
		token, err := s.CreateToken(s.ctx, request)
		if err != nil {
			return err
		}
		s.note("Created a token with the role %s for %s. It cannot be shown again.", enumWord(role), scopeOf(token))
		if token.GetExpireTime() != nil {
			s.note("It expires at %s.", formatCell(token.GetExpireTime()))
		} else if request.GetTtl() != nil {
			return fmt.Errorf("the server is too old for --ttl, and made token %q with no end: revoke it", token.GetName())
		}
		s.noteIfNoCluster()
		return s.print(token, row{token.GetSecret()})
	})
}

func describeExpiry(token *bootstorev1.Token) string {
	end := token.GetExpireTime()
	switch {
	case end == nil:
		return "never"
	case end.AsTime().Before(time.Now()):
		return formatCell(end) + " (expired)"
	default:
		return formatCell(end)
	}
}

func scopeOf(token *bootstorev1.Token) string { return cmp.Or(token.GetCluster(), "all clusters") }

func (l Local) listTokens() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List a cluster's tokens, or without -c every token",
		Args:  argsBetween(0, 0),
	}
	return l.command(cmd, optionalCluster, func(s *session) error {
		tokens, err := s.Tokens(s.ctx, s.cluster)
		if err != nil {
			return err
		}
		rows := table(row{"NAME", "ROLE", "CLUSTER", "CREATED", "EXPIRES"}, tokens, func(t *bootstorev1.Token) row {
			return row{t.GetName(), enumWord(t.GetRole()), scopeOf(t), t.GetCreateTime(), describeExpiry(t)}
		})
		return s.print(&bootstorev1.ListTokensResponse{Tokens: tokens}, rows...)
	})
}

func (l Local) revokeToken() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a token; give -c as when it was created",
		Args:  argsBetween(1, 1),
	}
	confirm := addTerminalYesFlag(cmd)
	return l.command(cmd, optionalCluster, func(s *session) error {
		warning := fmt.Sprintf("This ends token %q for %s now. It cannot be undone.", s.args[0], cmp.Or(s.cluster, "all clusters"))
		if err := confirm(warning); err != nil {
			return err
		}
		reply, err := s.RevokeToken(s.ctx, &bootstorev1.RevokeTokenRequest{Name: s.args[0], Cluster: s.cluster})
		if err != nil {
			return err
		}
		return s.print(reply, row{"Revoked token " + s.args[0] + "."})
	})
}
