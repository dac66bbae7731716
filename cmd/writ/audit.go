package main

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"writ/shared/base/journal"
	"writ/shared/lang/playbook/source"
	"writ/shared/service/api"
)

func init() { register(groupFollow, auditCommand) }

func auditCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "audit RUN", Short: "Show a run's journal; verify or export journals", Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeRun,
		Example: "  writ audit 7k2m\n  writ audit verify\n  writ audit export > audit.jsonl",
		RunE: func(cmd *cobra.Command, args []string) error {
			svc, err := a.service(cmd.Context())
			if err != nil {
				return err
			}
			audit, err := svc.Audit(cmd.Context(), &api.RunRef{ID: args[0]})
			if err == nil {
				err = a.print(audit, func() { a.out.Audit(audit) })
			}
			if err == nil && len(audit.Proof.Faults) > 0 {
				return exit(exitFailed)
			}
			return err
		},
	}
	cmd.AddCommand(verifyCommand(a), exportAuditCommand(a), &cobra.Command{
		Use: "key", Short: "Print the public key that checks exports", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return query(cmd.Context(), a, api.Service.Me, &api.Nothing{}, func(me *api.Me) { a.out.Text(me.PublicKey) })
		},
	})
	return cmd
}

func verifyCommand(a *app) *cobra.Command {
	var file, key string
	cmd := &cobra.Command{
		Use: "verify [RUN]", Short: "Check one run, every run, or an export against its signatures", Args: cobra.MaximumNArgs(1),
		Example: "  writ audit verify\n  writ audit verify --file audit.jsonl --key writ.pem",
	}
	cmd.Flags().StringVar(&file, "file", "", "an export to check offline, or - for standard input")
	cmd.Flags().StringVar(&key, "key", "", "the `file` that \"writ audit key\" printed")
	cmd.MarkFlagsRequiredTogether("file", "key")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		result := &api.Verification{Faulty: []journal.Proof{}}
		if file != "" {
			err = verifyExport(file, key, strings.Join(args, ""), result)
		} else {
			err = a.verify(cmd.Context(), strings.Join(args, ""), result)
		}
		if err == nil {
			err = a.print(result, func() { a.out.Verification(result) })
		}
		if err == nil && len(result.Faulty) > 0 {
			return exit(exitFailed)
		}
		return err
	}
	return cmd
}

func (a *app) verify(ctx context.Context, id string, result *api.Verification) error {
	svc, err := a.service(ctx)
	if err != nil {
		return err
	}
	for req := (api.VerifyRequest{Run: id}); ; {
		page, err := svc.Verify(ctx, &req)
		if err != nil {
			return err
		}
		result.Runs, result.Entries, result.Faulty = result.Runs+page.Runs, result.Entries+page.Entries, append(result.Faulty, page.Faulty...)
		if req.After = page.Next; page.Next == "" {
			return nil
		}
	}
}

// readText reads a file as a shell or an editor may have saved it.
func readText(name string) ([]byte, error) {
	data, err := readFile(name)
	if err != nil {
		return nil, err
	}
	text, err := source.Decode(data)
	if err != nil {
		return nil, refusef("%s: %v", name, err)
	}
	return []byte(text), nil
}

func verifyExport(file, keyFile, id string, result *api.Verification) error {
	key, err := readText(keyFile)
	if err != nil {
		return err
	}
	block, _ := pem.Decode(key)
	if block == nil || block.Type != "PUBLIC KEY" {
		return refusef("%s holds no public key; `writ audit key` prints it", keyFile)
	}
	data, err := readText(file)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	for {
		var bundle journal.Bundle
		switch err := decoder.Decode(&bundle); {
		case errors.Is(err, io.EOF) && result.Runs == 0:
			return refusef("%s holds no such run", file)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return refusef("%s is not an export, or is damaged: %v", file, err)
		case strings.HasPrefix(bundle.Run, id):
			result.Count(bundle.Verify(block.Bytes))
		}
	}
}

func exportAuditCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "export [RUN...]", Short: "Print signed journals, a run to a line; by default of every run",
		Long:    "An export holds who did what and the digests of values, never the values themselves.",
		Example: "  writ audit export > audit.jsonl\n  writ audit key > writ.pem",
		RunE: func(cmd *cobra.Command, ids []string) error {
			ctx := cmd.Context()
			svc, err := a.service(ctx)
			if err == nil && len(ids) == 0 {
				err = a.eachPage(ctx, api.RunsRequest{Limit: 1000}, func(page *api.RunList) (bool, error) {
					for _, r := range page.Runs {
						ids = append(ids, r.ID)
					}
					return true, nil
				})
			}
			for i := 0; i < len(ids) && err == nil; i++ {
				var bundle *api.Export
				if bundle, err = svc.Export(ctx, &api.RunRef{ID: ids[i]}); err == nil {
					err = json.NewEncoder(os.Stdout).Encode(bundle)
				}
			}
			return err
		},
	}
}
