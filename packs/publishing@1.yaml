# For a shell: commands that publish a package, an image or a release, or change a repository's host.
version: 1
rules:
  - id: publish-package
    path: '{npm,pnpm,yarn,bun,deno,jsr,lerna,changeset,cargo,uv,poetry,hatch,flit,pdm,twine,gem,vsce,ovsx,pod,dotnet,nuget,mix,dart,flutter,helm,python*,rake}'
    matches:
      - '^( -\S+( [^- ]\S*)?| npm| hex| pub| trunk| nuget| workspace \S+| -m twine| setup\.py( \S+)*)* (publish|unpublish|deprecate|yank|upload|push|release|dist-tag (add|rm)|owner (add|rm|--add|--remove)) '
    unless: '^ -m (pytest|unittest) '
    message: it publishes a package
  - id: publish-build
    path: '{mvn,mvnw,gradle,gradlew,sbt}'
    matches: ' (deploy|release:\w+|\S*:?publish\w*|jib|uploadArchives) '
    unless: '(?i)publish(ToMaven)?Local'
    message: it publishes a build
  - id: publish-image
    path: '{docker,podman,buildah,docker-compose,crane}'
    matches: ['^( image| compose| manifest)? push ', ' --push ']
    message: it publishes an image
  - { id: copy-image, path: '{skopeo,crane}', matches: '^ (copy|cp) ', message: it publishes an image }
  - id: release-tools
    path: '{semantic-release,release-it,np,goreleaser,gh-pages,fastlane}'
    matches: ' '
    unless: ' (--snapshot|check|build|test|scan) '
    message: it makes a release
  - id: release-scripts
    path: '{node,tsx,ts-node,bun,python*,ruby}'
    matches: '^ (\S*/)?(deploy|release|publish)([-_]prod\w*)?\.\w+ '
    message: by its name, this script deploys or publishes
  - id: repository-host
    path: '{gh,glab}'
    matches:
      - '^ (pr|mr) (merge|approve|review .*(--approve|-a)) '
      - '^ (release|gist|snippet) (create|upload|edit|delete\S*) '
      - '^ repo (create|delete|edit|archive|rename|sync|deploy-key (add|delete)) '
      - '^ (secret|variable|ssh-key|gpg-key) (set|add|delete|remove) '
      - '^ (workflow|ci) (run|enable|disable) '
      - '^ (run (cancel|delete)|issue (delete|transfer)|cache delete|auth (login|logout|refresh)) '
    message: it changes the repository at its host
  - id: host-api
    path: '{gh,glab}'
    matches:
      - '^ api (.* )?(-X ?|--method[ =])(?i:POST|PUT|PATCH|DELETE) '
      - '^ api (.* )?(-[fF]|--(raw-)?field|--input) '
    unless:
      - '(-X ?|--method[ =])GET '
      - '^ api graphql (.* )?query=\s*(query|\{)'
      - '^ api (-X POST |--method POST )?\S+/(issues|pulls)/\d+/comments(/\d+/replies)? (-[fF]|-X POST|--method POST) '
    message: it changes something at the repository's host
