# Try it with: pip install . && echo "turn angle=2" | maxim drive rig.yaml --activate --out run
body: body.yaml
devices:
  - {kind: turntable, top_speed: 5}
