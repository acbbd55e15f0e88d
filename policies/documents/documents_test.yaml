tests:
  - name: a team views what only the owner edits
    steps:
      - evaluate: {principal: 'User::"ann"', action: view, resource: 'Document::"logo"'}
        expect: {verdict: allow, policies: team-views}
      - evaluate: {principal: 'User::"cleo"', action: view, resource: 'Document::"logo"'}
        expect: no_permit
      - evaluate: {principal: 'User::"ann"', action: edit, resource: 'Document::"logo"'}
        expect: no_permit
      - evaluate: {principal: 'User::"ben"', action: edit, resource: 'Document::"logo"'}
        expect: {verdict: allow, policies: owner}

  - name: an archived document can be viewed but not edited
    steps:
      - evaluate: {principal: 'User::"ann"', action: view, resource: 'Document::"budget"'}
        expect: allow
      - evaluate: {principal: 'User::"ann"', action: edit, resource: 'Document::"budget"'}
        expect: {reason: forbidden, policies: archived}

  - name: a contractor must say that a share is not public
    steps:
      - evaluate: {principal: 'User::"ben"', action: share, resource: 'Document::"logo"', context: {public: false}}
        expect: allow
      - evaluate: {principal: 'User::"ben"', action: share, resource: 'Document::"logo"'}
        expect: forbidden
