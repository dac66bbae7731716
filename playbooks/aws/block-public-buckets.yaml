description: Turn on S3 Block Public Access for every bucket that lacks it
examples: [block public access to S3 buckets, make all buckets private]
tags: [aws, security]
inputs:
  except: {type: array, items: {type: string}, default: [], description: Buckets that are meant to be public}
  prefix: {type: string, default: ""}
steps:
  - id: all
    call: aws.call_aws
    with: {cli_command: aws s3api list-buckets}
    retry: 3
  - id: buckets
    foreach: ${{ steps.all.Buckets.map(b, b.Name).filter(name, name.startsWith(inputs.prefix) && !(name in inputs.except)) }}
    concurrency: 5
    steps:
      - id: read
        call: aws.call_aws
        with:
          cli_command: aws s3api get-public-access-block --bucket ${{ quote(item) }}
        on_error: continue
      - check: errors.read == null || errors.read.contains('NoSuchPublicAccessBlockConfiguration')
        message: ${{ item }} cannot be read, as ${{ errors.read }}
      - id: bucket
        set:
          name: ${{ item }}
          was: "${{ steps.read.?PublicAccessBlockConfiguration.orValue({'BlockPublicAcls': false}) }}"
  - id: open
    set: ${{ steps.buckets.map(b, b.bucket).filter(b, b.was.filter(setting, b.was[setting]).size() < 4) }}
  - foreach: ${{ steps.open }}
    steps:
      - id: block
        call: aws.call_aws
        with:
          cli_command: >-
            aws s3api put-public-access-block --bucket ${{ quote(item.name) }} --public-access-block-configuration
            BlockPublicAcls=true,IgnorePublicAcls=true,BlockPublicPolicy=true,RestrictPublicBuckets=true
        verify:
          call: aws.call_aws
          with:
            cli_command: aws s3api get-public-access-block --bucket ${{ quote(item.name) }}
          expect: cel.bind(now, result.PublicAccessBlockConfiguration, now.filter(setting, now[setting]).size() == 4)
          within: 30s
        undo:
          call: aws.call_aws
          with:
            cli_command: aws s3api put-public-access-block --bucket ${{ quote(item.name) }} --public-access-block-configuration ${{ quote(toJson(item.was)) }}
outputs:
  blocked: ${{ steps.open.map(b, b.name) }}
