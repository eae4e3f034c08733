# For a shell: every command runs, unless another rule stops it or it changes the machine itself.
version: 1
rules:
  - { id: commands, decision: allow }
  - id: other-user
    path: '{sudo,su,doas,pkexec}'
    matches: ' '
    message: it acts as another user
  - id: machine
    path: '{mkfs*,fdisk,parted,wipefs,shutdown,reboot,poweroff,useradd,userdel,passwd,iptables}'
    matches: ' '
    message: it changes the machine itself
  - id: services
    path: '{crontab,systemctl,service,launchctl}'
    matches: ' '
    unless: ' (-l|status|is-\S+|list\S*|show|cat|print) '
    message: it changes what runs on the machine
  - id: permissions
    path: '{chmod,chown}'
    matches: ' -\w*R\w* (.* )?(/|/(etc|usr|var|home|root|Users)(/[^/ ]+)?/?) '
    message: it changes permissions outside the repository
  - id: containers
    path: '{docker,podman,docker-compose}'
    matches:
      - '^ volume (rm|prune) '
      - '^ system prune .*(--volumes|-\w*a)'
      - ' --privileged | (-v|--volume)[ =]/(:|var/run/docker.sock)'
    message: it destroys the data of containers, or gives one the whole machine
