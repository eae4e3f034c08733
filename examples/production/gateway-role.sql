-- All that a gateway needs. It can change and delete nothing.
CREATE ROLE gateway LOGIN PASSWORD 'gateway-password';
GRANT SELECT, INSERT ON countersign_store TO gateway;
GRANT SELECT ON countersign_actions, countersign_lanes, countersign_readers, countersign_requirements, countersign_unsealed TO gateway;
