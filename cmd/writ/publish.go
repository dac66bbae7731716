package main

import (
	"bytes"
	"compress/gzip"
	"errors"

	"github.com/spf13/cobra"

	"writ/shared/lang/check"
	"writ/shared/service/api"
)

func init() { register(groupAuthor, publishCommand) }

func publishCommand(a *app) *cobra.Command {
	var req api.PublishRequest
	var list bool
	cmd := &cobra.Command{
		Use: "publish", Short: "Make the workspace a deployment's catalog, or put an earlier one back", Args: cobra.NoArgs,
		Long:    "Runs in flight keep the catalog that they began with.",
		Example: "  writ --env prod publish\n  writ --env prod publish --list\n  writ --env prod publish --restore 3fa81c09d2e4",
	}
	cmd.Flags().StringVar(&req.Body.Digest, "restore", "", "put back the catalog with this `digest`")
	cmd.Flags().BoolVar(&list, "list", false, "list what has been published")
	cmd.MarkFlagsMutuallyExclusive("restore", "list")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if list {
			return query(cmd.Context(), a, api.Service.Catalogs, &api.Nothing{}, a.out.Catalogs)
		}
		if req.Body.Digest == "" {
			if req.Body.Catalog, err = a.pack(); err != nil {
				return err
			}
		}
		return query(cmd.Context(), a, api.Service.Publish, &req, func(info *api.CatalogInfo) {
			a.out.Text("Catalog " + info.Digest[:12] + " is now current in " + a.env + ".")
		})
	}
	return cmd
}

func (a *app) pack() ([]byte, error) {
	c, err := a.catalog()
	if err == nil {
		err = check.Env(c, a.env).Err()
	}
	if err != nil {
		return nil, err
	}
	encoded, err := c.Encode()
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(encoded)
	err = errors.Join(err, w.Close())
	return packed.Bytes(), err
}
