given:
  entities:
    acme:
      - {uid: 'Order::"o1"', attrs: {account: A-1}}
      - {uid: 'User::"dana"'}
